"""Finds the data set in a folder.

dataset = open_dataset(root, split="val")
for scene in dataset.select(cameras=["CAM_FRONT"]):
    for frame in scene:
        frame.path, frame.labels
"""

from pathlib import Path

from .dataset import Dataset, choose
from .errors import OvowError
from .nuimages import NuImages
from .nuscenes import NuScenes

KINDS: dict[str, type[Dataset]] = {kind.kind: kind for kind in (NuScenes, NuImages)}


def find_versions(root: Path) -> dict[str, type[Dataset]]:
    """The folders of tables in `root`, each with its reader. Empty if it is no data set's root."""
    return {
        table.parent.name: kind for kind in KINDS.values() for table in root.glob(f"*/{kind.marker}.json")
    }


def open_dataset(
    root: Path, version: str | None = None, split: str | None = None, kind: str | None = None
) -> Dataset:
    """`version` is needed only where the root holds several and `split` does not tell which."""
    found = find_versions(root)
    if not found:
        raise OvowError(f"{root} is no root of {kind or 'nuscenes or nuimages'}: {_contents(root)}")
    versions = sorted(name for name, reader in found.items() if kind in (None, reader.kind))
    if not versions:
        raise OvowError(f"{root} holds {next(iter(found.values())).kind} ({', '.join(found)}), not {kind}")
    split = split and split.strip().lower()
    if version:
        versions = choose("version", [version], versions)
    elif split:
        versions = [name for name in versions if split.split("_")[0] in name] or versions
    if len(versions) > 1:
        raise OvowError(f"{root} holds several versions: choose one of {', '.join(versions)} with --version")
    return found[versions[0]](root, versions[0], split)


def _contents(folder: Path) -> str:
    if not folder.is_dir():
        return "it is not a folder"
    for near in (folder.resolve().parent, *sorted(folder.iterdir())[:100]):
        if find_versions(near):
            return f"did you mean {near}?"
    names = sorted(path.name for path in folder.iterdir())
    listed = ", ".join(names[:8]) + " ..." * (len(names) > 8)
    return f"expected a folder of tables such as v1.0-mini, found {listed or 'nothing'}"
