"""Puts a folder's crops into groups, and says what each group is like."""

import json
import sqlite3
from collections.abc import Iterable

import numpy as np

from ..core.arrays import unit
from .clustering import clusters, sums
from .folder import SUGGESTIONS, Folder, read_words, unpacked

SHARPNESS = 8
"""Of the softmax over the words, in standard deviations of their cosines."""
EMBEDDING_SHARE = 0.3
"""The embedding's share in a signature."""
LIKENESS, WORDLESS_LIKENESS = 0.5, 0.7
PRECEDENT = 0.8
"""Above this cosine to a group that has a class, a new group's first suggestion is that class."""
_UNTOUCHED = "SELECT id FROM groups WHERE id AND id NOT IN (SELECT grp FROM groups_before)"


def signatures(embeddings: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Unit vectors of which words describe each embedding, and of the embedding itself.

    Embeddings alone are grouped by pose and surroundings as much as by kind.
    """
    fit = embeddings @ words.T
    fit = np.exp((fit - fit.max(1, keepdims=True)) * (SHARPNESS / 2 / fit.std(1, keepdims=True)))
    return np.hstack([unit(fit) * (1 - EMBEDDING_SHARE) ** 0.5, embeddings * EMBEDDING_SHARE**0.5])


def regroup(folder: Folder) -> None:
    """Group the new crops together with those of the groups that no decision has touched.

    So a verdict never spreads to crops that were not there when it was given.
    """
    with folder.writing() as db:
        if not db.execute("SELECT 1 FROM crops WHERE grp IS NULL").fetchone():
            return
        ids, objects, blobs = _members(db, f"grp IS NULL OR grp IN ({_UNTOUCHED})")
        track, (words, vectors) = np.unique(objects, return_inverse=True)[1], read_words(db)
        tracks = unit(sums(unpacked(blobs), track))
        if any(word.kind != "known" for word in words):
            label = clusters(signatures(tracks, vectors), LIKENESS)
        else:
            label = clusters(tracks, WORDLESS_LIKENESS)
        outdated = db.execute(_UNTOUCHED).fetchall()
        new = [
            db.execute("INSERT INTO groups (precedent) VALUES (?)", [precedent]).lastrowid or 0
            for precedent in _precedents(db, unit(sums(tracks, label)))
        ]
        moves = zip(np.take(new, label[track]).tolist(), ids, strict=True)
        db.executemany("UPDATE crops SET grp = ? WHERE id = ?", moves)
        db.executemany("DELETE FROM groups WHERE id = ?", outdated)
        describe(db, new)


def _precedents(db: sqlite3.Connection, centres: np.ndarray) -> list[int | None]:
    """For each centre, the group with a class that is most like it, if one is."""
    best, precedents = np.full(len(centres), PRECEDENT), np.full(len(centres), None)
    for [group] in db.execute("SELECT id FROM groups WHERE name IS NOT NULL AND crops").fetchall():
        cosine = centres @ unit(unpacked(_members(db, f"grp = {group:d}")[2]).mean(0))
        precedents[cosine > best], best = group, np.maximum(best, cosine)
    return precedents.tolist()


def describe(db: sqlite3.Connection, groups: Iterable[int]) -> None:
    """Bring all that follows from these groups' crops up to date."""
    words, vectors = read_words(db)
    for group in groups:
        ids, _, blobs = _members(db, f"grp = {group:d}")
        suggestions = []
        if ids:
            embeddings = unpacked(blobs)
            centre = unit(embeddings.mean(0))
            fit = (embeddings @ centre).astype(float).round(4).tolist()
            db.executemany("UPDATE crops SET fit = ? WHERE id = ?", zip(fit, ids, strict=True))
            suggestions = [words[row] for row in np.argsort(-(vectors @ centre))[:SUGGESTIONS]]
        db.execute(
            """UPDATE groups SET suggestions = :words, (crops, objects, weight, metres) = (
                SELECT count(*), count(DISTINCT object), round(total(weight), 6), min(metres)
                FROM crops WHERE grp = :id
            ) WHERE id = :id""",
            {"id": group, "words": json.dumps(suggestions)},
        )


def _members(db: sqlite3.Connection, which: str) -> tuple[list[int], list[int], list[bytes]]:
    query = f"SELECT id, object, vector FROM crops JOIN embeddings ON crop = id WHERE {which} ORDER BY id"
    rows = db.execute(query).fetchall()
    return [row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows]
