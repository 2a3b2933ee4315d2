"""The detector's options, which mean the same in Python, on the command line and in the node."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Real
from os import PathLike
from typing import Any

from ovow_bags.errors import OvowError, not_one_of
from ovow_bags.options import setting

Names = str | PathLike[str] | Sequence[str]
METHOD_NAMES = ("best", "paper", "base")
THRESHOLDS = ("min_score", "min_unknown_score")


@dataclass
class Options:
    """Checked when built. `None` leaves the choice to ovow."""

    classes: Names = setting(
        "driving", "names such as car,truck; a text or YAML file; a built-in list; or a learned .safetensors"
    )
    backbone: str | None = setting(
        None, "the frozen network (default: owlvit)", ["owlvit", "owlv2", "yolo-world", "grounding-dino"]
    )
    weights: str | None = setting(None, "a hub name, a folder or a .pt file (default: the backbone's own)")
    runtime: str = setting("auto", "what executes the network", ["auto", "torch", "openvino", "tensorrt"])
    device: str | None = setting(None, "cpu, cuda or cuda:N (default: a GPU if there is one)")
    int8: str = setting("auto", "never keeps the CPU to floats, which is slower", ["auto", "never"])
    batch_size: int | None = setting(None, "most frames run at once (default: 8 on a GPU, else 1)", kind=int)
    method: str | None = setting(None, "how unknowns are found (default: best)", METHOD_NAMES)
    detail: str = setting(
        "standard",
        "fast looks once, and misses most small obstacles; far also enlarges the whole horizon",
        ["fast", "standard", "far"],
    )
    restore: str = setting("never", "auto mends noisy, dark, veiled and blurred frames", ["never", "auto"])
    min_score: float | None = setting(
        None, "lowest confidence reported; 0 gives the top 100 (default: the method's own)", kind=float
    )
    min_unknown_score: float | None = setting(
        None, "the same for unknown objects (default: min_score if given, else the method's own)", kind=float
    )
    fitted: str | None = setting(None, "a folder from `ovow fit`, in place of the constants that ship")
    hide_names: Names | None = setting(None, "names to strike from the built-in vocabulary")

    def __post_init__(self) -> None:
        for option in fields(self):
            value, choices = getattr(self, option.name), option.metadata["choices"]
            if value is None:
                setattr(self, option.name, option.default)
            elif choices:
                choice = str(value).strip().lower()
                if choice not in choices:
                    raise not_one_of(option.name, value, choices)
                setattr(self, option.name, choice)
        self.weights, self.fitted = (
            None if path is None else str(path) for path in (self.weights, self.fitted)
        )
        if self.device is not None:
            self.device = str(self.device).strip().lower()
            if not re.fullmatch(r"cpu|cuda(:\d+)?", self.device):
                raise OvowError(f"device must be cpu, cuda or cuda:N, not {self.device!r}")
        if self.batch_size is not None and self.batch_size not in range(1, 65):
            raise OvowError(f"batch_size must be a whole number from 1 to 64, not {self.batch_size!r}")
        for name in THRESHOLDS:
            score = getattr(self, name)
            if score is not None and not (isinstance(score, Real) and 0 <= float(score) <= 1):
                raise OvowError(f"{name} must be a number from 0 to 1, not {score!r}")

    @classmethod
    def of(cls, **values: Any) -> "Options":
        """Options from keyword arguments; a misspelt one is an error that suggests the right one."""
        known = [option.name for option in fields(cls)]
        for name in values.keys() - known:
            raise not_one_of("option", name, known)
        return cls(**values)
