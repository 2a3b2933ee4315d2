"""Where bags lie on disk, and where a camera's topics lie in them."""

import re
from pathlib import Path

from ovow_perception.errors import OvowError


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / "metadata.yaml").is_file() and any(map(_is_storage, path.iterdir()))
    return path.suffix.lower() in (".bag", ".mcap", ".db3")


def find_bags(path: Path) -> list[Path]:
    """The bag at `path`, or those in that folder, as `ovow convert` leaves them."""
    if is_bag(path):
        return [path]
    return sorted(child for child in path.glob("[!.]*") if is_bag(child))


def require_bags(given: str) -> list[Path]:
    path = Path(given).expanduser()
    if not given or not path.exists():
        raise OvowError(f"{given} does not exist" if given else "no bag was given")
    if bags := find_bags(path):
        return bags
    raise OvowError(f"{path} is no bag (.bag, .mcap, .db3, or a folder with metadata.yaml) and holds none")


def camera_namespace(topic: str) -> str:
    """/cam for both /cam/image_raw and /cam/image_raw/compressed."""
    return topic.removesuffix("/compressed").rpartition("/")[0]


def info_topic(camera: str) -> str:
    return f"{camera_namespace(camera)}/camera_info"


def refuse_for_sqlite(path: Path) -> None:
    """rosbags hands sqlite the path as an unescaped URI, which would name another file."""
    if special := re.search(r"[?#]|%[0-9a-fA-F]{2}", str(path)):
        raise OvowError(f"the path of a sqlite3 bag cannot hold {special[0]!r}: {path}")


def _is_storage(path: Path) -> bool:
    return path.name.removesuffix(".zstd").endswith((".mcap", ".db3"))
