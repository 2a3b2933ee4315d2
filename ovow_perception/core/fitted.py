"""The weights and constants that were fitted on data: those that ship, or a folder that `ovow fit` made."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from ovow_bags.errors import OvowError
from ovow_bags.files import read_text
from .hashes import sha256

SHIPPED = Path(str(files("ovow_config")))
INDEX, FORMAT = "fitted.json", 1
GROUND, SCORE = "ground.safetensors", "score.yaml"
CUES, PROBE = "best.yaml", "probe.safetensors"
TOKEN_IMPORTANCE, RANGES = "owlvit-token-importance.safetensors", "owlvit-ranges.safetensors"


@dataclass(frozen=True, eq=False)
class Fitted:
    """What the folder lacks is taken from the files that ship."""

    folder: Path = SHIPPED
    own: frozenset[str] = frozenset()
    """The names of the folder's files."""
    identity: str = ""
    """Of the backbone's weights, if any of those files belongs to them."""

    def path(self, name: str) -> Path:
        return (self.folder if name in self.own else SHIPPED) / name

    @cached_property
    def cues(self) -> Any:
        """The weight of each cue of the method `best`."""
        return yaml.safe_load(read_text(self.path(CUES)))

    @cached_property
    def score(self) -> Any:
        """The weights that join each method's scores with the ground map."""
        return yaml.safe_load(read_text(self.path(SCORE)))


@cache
def shipped() -> Fitted:
    return Fitted()


def read_fitted(folder: str | None) -> Fitted:
    if folder is None:
        return shipped()
    path = Path(folder).expanduser().absolute()
    if not (path / INDEX).is_file():
        raise OvowError(f"fitted: {folder} has no {INDEX}: `ovow fit` makes such a folder")
    try:
        index = json.loads(read_text(path / INDEX))
        version, sums, identity = int(index["format"]), dict(index["files"]), str(index["identity"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise OvowError(f"fitted: {path / INDEX} is damaged: {error}") from None
    if version > FORMAT:
        raise OvowError(f"fitted: {folder} has format {version}, and this ovow reads {FORMAT}: upgrade")
    for name, expected in sums.items():
        if not (path / name).is_file() or sha256(path / name) != expected:
            raise OvowError(f"fitted: {path / name} is missing, or is not as `ovow fit` wrote it")
    return Fitted(path, frozenset(sums), identity)


def write_index(folder: Path, identity: str) -> None:
    sums = {path.name: sha256(path) for path in sorted(folder.iterdir()) if path.name != INDEX}
    index = {"format": FORMAT, "identity": identity if sums.keys() - {GROUND} else "", "files": sums}
    (folder / INDEX).write_text(json.dumps(index, indent=2) + "\n")
