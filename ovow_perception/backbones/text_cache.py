"""Text embeddings, computed once and kept on disk."""

import logging
import sqlite3
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from ovow_bags.errors import OvowError
from ..core.cache import cache_dir
from ..core.hashes import cache_key
from .base import Backbone

log = logging.getLogger(__name__)


def embed(backbone: Backbone, phrases: Sequence[str], templates: Sequence[str]) -> np.ndarray:
    """`backbone.embed_text`, run only on the phrases that it has not seen."""
    templates = backbone.templates or templates
    path = cache_dir() / "text" / f"{cache_key(backbone.identity, tuple(templates))}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS text (phrase TEXT PRIMARY KEY, vector BLOB)")

            def look_up(phrase: str) -> tuple[bytes] | None:
                return db.execute("SELECT vector FROM text WHERE phrase = ?", (phrase,)).fetchone()

            if new := [phrase for phrase in dict.fromkeys(phrases) if not look_up(phrase)]:
                log.info("Embedding %d new phrases, once", len(new))
                vectors = (vector.tobytes() for vector in backbone.embed_text(new, templates))
                db.executemany("INSERT OR IGNORE INTO text VALUES (?, ?)", zip(new, vectors, strict=True))
            return np.stack([np.frombuffer(row[0], np.float32) for row in map(look_up, phrases) if row])
    except sqlite3.Error as error:
        raise OvowError(f"cannot use the cache {path} ({error}): it is safe to delete") from error
