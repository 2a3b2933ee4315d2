"""Time and peak memory to group 100,000 unknown objects, and to list and change the groups.

Usage: python benchmarks/discovery_scale.py [OBJECTS]

The embeddings are made up: vocabulary words of very unequal frequency, with as much noise as real ones have.
"""

import resource
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from time import perf_counter
from unittest import mock

import numpy as np

from ovow_perception.core.arrays import unit
from ovow_perception.discovery import decisions
from ovow_perception.discovery.folder import Folder, packed, read_words
from ovow_perception.discovery.grouping import regroup

RARE = 20


def fill(path, count):
    from ovow_perception import Detector
    from ovow_perception.discovery import gathering
    from ovow_perception.discovery.extraction import Extraction, Picture, Sighting

    folder, random = gathering.create(path, Detector()), np.random.default_rng(0)
    with folder.reading() as db:
        words = read_words(db)[1]

    def extraction(number):
        kinds = random.zipf(1.5, 1000) % len(words)
        looks = unit(0.55 * words[kinds] + 0.83 * unit(random.normal(size=(1000, words.shape[1]))))
        sightings = [
            [Sighting(0, (0, 0, 9, 9), 0.5, str(kind), None, 0.5, 1, packed(look), bytes(3000))]
            for kind, look in zip(kinds, looks, strict=True)
        ]
        return Extraction([], 1, [], {0: Picture("", "", None, 9, 9, b"%d" % number)}, sightings)

    with mock.patch.object(gathering, "regroup"):
        gathering.take_in(folder, map(extraction, range(count // 1000)))


def timed(title, call, *arguments):
    start = perf_counter()
    result = call(*arguments)
    print(f"{title:34}{perf_counter() - start:8.3f} s")
    return result


if len(sys.argv) > 2:
    fill(Path(sys.argv[2]), int(sys.argv[1]))
    sys.exit()
with tempfile.TemporaryDirectory() as scratch:
    # In another process, so that the network is no part of this one's memory.
    subprocess.run([sys.executable, __file__, *(sys.argv[1:] or ["100000"]), scratch], check=True)
    folder = Folder(scratch)
    timed("grouping", regroup, folder)
    print(
        f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB;", folder.counts()
    )
    first, second, *_ = timed("the first 50 groups", folder.groups)
    timed(f"the first 200 of {first.crops} crops", folder.crops, first.id)
    timed("naming that group", decisions.name, folder, first.id, "thing")
    timed(f"merging {second.crops} crops into it", decisions.merge, folder, [first.id, second.id])
    timed("undoing that", decisions.undo, folder)
    kinds = [Counter(crop.nearest for crop in folder.crops(g.id, limit=-1)) for g in folder.groups(limit=-1)]
    totals, leading = sum(kinds, Counter()), [kind.most_common(1)[0] for kind in kinds]
    rare = {kind for kind, count in totals.items() if count <= RARE}
    print(f"purity {100 * sum(count for _, count in leading) / totals.total():.1f}%", end="; ")
    print(f"{len(rare & dict(leading).keys())} of {len(rare)} kinds with up to {RARE} objects lead a group")
