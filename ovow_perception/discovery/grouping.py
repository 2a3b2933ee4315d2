"""Puts a folder's crops into groups, and says what each group is like."""

import json
import sqlite3
from collections.abc import Iterable, Sequence

import numpy as np

from ..openworld.class_set import unit
from .clustering import clusters, sums
from .folder import Folder, Suggestion, read_words, unpacked

SHARPNESS = 8
"""Of the softmax over the words, in standard deviations of their cosines."""
LOOKS = 0.3
"""The embedding's share in a signature."""
LIKENESS, WORDLESS_LIKENESS = 0.5, 0.7
SUGGESTIONS = 3
PRECEDENT = 0.8
"""Above this cosine to a group that has a class, a new group's first suggestion is that class."""
Precedents = Sequence[tuple[Suggestion, np.ndarray]]
_UNTOUCHED = "SELECT id FROM groups WHERE id AND id NOT IN (SELECT grp FROM groups_before)"


def signatures(embeddings: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Unit vectors of which words describe each embedding, and of the embedding itself.

    Embeddings alone are grouped by pose and surroundings as much as by kind.
    """
    fit = embeddings @ words.T
    fit = np.exp((fit - fit.max(1, keepdims=True)) * (SHARPNESS / 2 / fit.std(1, keepdims=True)))
    return np.hstack([unit(fit) * (1 - LOOKS) ** 0.5, embeddings * LOOKS**0.5])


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
        new = [db.execute("INSERT INTO groups DEFAULT VALUES").lastrowid or 0 for _ in range(label.max() + 1)]
        moves = zip(np.take(new, label[track]).tolist(), ids, strict=True)
        db.executemany("UPDATE crops SET grp = ? WHERE id = ?", moves)
        db.executemany("DELETE FROM groups WHERE id = ?", outdated)
        describe(db, new, _precedents(db))


def _precedents(db: sqlite3.Connection) -> Precedents:
    query = "SELECT id, name, state FROM groups WHERE name IS NOT NULL AND crops"
    return [
        (
            Suggestion(name, "known" if state == "known" else "new"),
            unit(unpacked(_members(db, f"grp = {id:d}")[2]).mean(0)),
        )
        for id, name, state in db.execute(query).fetchall()
    ]


def describe(db: sqlite3.Connection, groups: Iterable[int], precedents: Precedents = ()) -> None:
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
            if alike := [
                (cosine, word) for word, other in precedents if (cosine := other @ centre) > PRECEDENT
            ]:
                suggestions = list(dict.fromkeys([max(alike)[1], *suggestions]))[:SUGGESTIONS]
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
