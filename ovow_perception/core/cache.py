"""The cache folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from . import prepared

_chosen_cache: ContextVar[Path | None] = ContextVar("cache", default=None)


def cache_dir() -> Path:
    """Where embeddings and exported models are kept. Everything in it can be remade."""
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
