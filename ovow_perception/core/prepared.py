"""A prepared folder: a cache with the weights in it, from which ovow starts without a network.

It is only ever read. What a run adds, such as a new class's text, goes to a working copy that links to it.
"""

import logging
import os
import shutil
from functools import cache
from pathlib import Path

from ovow_bags.errors import OvowError
from ovow_bags.files import atomic, read_text
from .hashes import cache_key, sha256

VARIABLE = "OVOW_PREPARED"
CONTENT = "prepared"
"""All that `ovow prepare` writes in a folder, whose other files are the user's."""
MANIFEST = "SHA256SUMS"

log = logging.getLogger(__name__)


def in_use() -> Path | None:
    """The content of the prepared folder that the environment names."""
    if not (given := os.environ.get(VARIABLE)):
        return None
    folder = Path(given).expanduser().resolve()
    for content in folder / CONTENT, folder:
        if (content / MANIFEST).is_file():
            return content
    raise OvowError(f"{VARIABLE} is {given}, which has no {CONTENT}/{MANIFEST}: `ovow prepare` makes one")


def seal(content: Path) -> None:
    """List the files, in the form that `sha256sum --check` reads too."""
    files = sorted(path for path in content.rglob("*") if path.is_file())
    lines = (f"{sha256(path)}  {path.relative_to(content)}\n" for path in files)
    (content / MANIFEST).write_text("".join(lines), encoding="utf-8")


@cache
def working_copy(content: Path, parent: Path) -> Path:
    """A cache that starts as `content`. Each copy of that is checked once, as it may have been cut short."""
    sums = {line[66:]: line[:64] for line in read_text(content / MANIFEST).splitlines() if line}
    if not sums or any(".." in Path(name).parts or Path(name).is_absolute() for name in sums):
        raise _damaged(content / MANIFEST)
    folder = parent / cache_key(str(content), sums)
    try:
        stats = [(content / name).stat() for name in sums]
    except FileNotFoundError as error:
        raise _damaged(error.filename) from None
    done = folder / "checks" / cache_key([(stat.st_size, stat.st_ctime_ns) for stat in stats])
    if done.exists():
        return folder
    log.info("Checking %s, once", content)
    for name, expected in sums.items():
        if sha256(content / name) != expected:
            raise _damaged(content / name)
    try:
        for name in sums:
            if not (folder / name).exists():
                with atomic(folder / name) as partial:
                    if name.endswith(".sqlite"):  # the only files that are changed in place
                        shutil.copyfile(content / name, partial)
                    else:
                        partial.symlink_to(content / name)
        with atomic(done) as partial:
            partial.touch()
    except OSError as error:
        raise OvowError(
            f"cannot write {parent} ({error.strerror}): set OVOW_CACHE to another folder"
        ) from None
    return folder


def _damaged(path: Path | str) -> OvowError:
    return OvowError(f"{path} is missing or damaged: copy the prepared folder again")
