"""The files that evaluations, benchmarks and studies leave: JSON, text and self-contained pages."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from ovow_bags.files import atomic


class Chart(NamedTuple):
    title: str
    x_label: str
    y_label: str
    lines: dict[str, np.ndarray]
    """Each line's heights from 0 to 1, at even steps along the x axis."""
    x_ticks: list[str]
    y_top: float = 100
    """What a height of 1 stands for."""


def page(template: str, **values: Any) -> str:
    """`template` is a path inside the package."""
    loader = jinja2.PackageLoader("ovow_perception", "")
    pages = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return pages.get_template(template).render(values)


def write_results(folder: Path, files: Mapping[str, str | Mapping[str, Any]]) -> None:
    """What is no text is written as JSON."""
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content, indent=2, allow_nan=False) + "\n"
        with atomic(folder / name) as partial:
            partial.write_text(text, encoding="utf-8")
