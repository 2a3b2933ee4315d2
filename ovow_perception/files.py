"""Files that are whole or absent, and the cache folder."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from .errors import OvowError

MAX_BYTES = 2 << 30
"""Of a file that is read whole. LVIS's training labels take half of it."""
_chosen_cache: ContextVar[Path | None] = ContextVar("cache", default=None)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`. The file or folder made there becomes `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial)
        partial.unlink(missing_ok=True)


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise OvowError(f"{path} exists: choose another --out, or pass --overwrite")


def refuse_large(path: Path, what: str, limit: int = MAX_BYTES) -> None:
    if path.stat().st_size > limit:
        raise OvowError(f"{path} is too large for {what}: the limit is {limit >> 20:,} MiB")


def read_text(path: Path, what: str = "a text file", limit: int = MAX_BYTES) -> str:
    """A user's UTF-8 text file, with or without a byte-order mark."""
    try:
        refuse_large(path, what, limit)
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise OvowError(f"{path} is not UTF-8 text (byte {error.start}): save it as UTF-8") from None
    except OSError as error:
        raise OvowError(f"cannot read {path}: {error.strerror}") from None


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            digest.update(block)
    return digest.hexdigest()


def cache_dir() -> Path:
    """Where embeddings and exported models are kept. Everything in it can be remade."""
    from . import prepared  # which is made of this module's parts

    if chosen := _chosen_cache.get():
        return chosen
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "ovow")
    own = Path(os.environ.get("OVOW_CACHE") or default).expanduser()
    return prepared.working_copy(content, own / "offline") if (content := prepared.in_use()) else own


@contextmanager
def cache_in(folder: Path) -> Iterator[None]:
    before = _chosen_cache.set(folder)
    try:
        yield
    finally:
        _chosen_cache.reset(before)


def cache_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
