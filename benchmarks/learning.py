"""Training time with a warm cache, memory at ten times the frames, and what the head and MSCAL cost.

Usage: python benchmarks/learning.py COCO_ROOT [--memory]
"""

import resource
import sys
from dataclasses import replace
from statistics import median
from time import perf_counter

import numpy as np

from ovow_bags.tasks import load_tasks
from ovow_perception import Detector
from ovow_perception.data import open_data
from ovow_perception.detector.cache import CandidateCache
from ovow_perception.learning import training
from ovow_perception.learning.learn import learn
from ovow_perception.learning.mscal import MscalModules
from ovow_perception.learning.training_set import BATCH


def seconds(call, *arguments):
    start = perf_counter()
    call(*arguments)
    return perf_counter() - start


tasks, frames = load_tasks("m-owodb"), open_data(sys.argv[1], "train").frames
detector = Detector(list(tasks[0].values()), detail="fast")
cache = CandidateCache(detector)
cache.fill(frames)

images = [frame.read() for frame in frames[:21]]
network = median(seconds(lambda image: list(detector.candidates([image])), image) for image in images)
reads, batches = [], training.TrainingSet.batches
training.TrainingSet.batches = lambda examples, steps, random: (
    reads.append(steps * BATCH) or batches(examples, steps, random)
)
for method in "paper", "best":
    took = seconds(learn, detector.using(replace(detector.classes, method=method)), frames)
    rerun = reads[-1] * network
    print(f"{method}: {len(frames)} frames in {took:.1f} s", end="; ")
    print(f"its {reads[-1]} frame reads through the network: {rerun:.0f} s, {rerun / took:.0f}x")

wide = np.ascontiguousarray(np.resize(images[0], (900, 1600, 3)))
[seen] = detector.candidates([wide])
frame = median(seconds(detector, wide) for _ in range(15))
every = Detector([name for task in tasks for name in task.values()], detail="fast")
modules = MscalModules(80, 1, seen.features.shape[1], np.random.default_rng(0)).eval().fold(np.arange(80))
print(f"a 1600x900 frame: {1e3 * frame:.1f} ms")
for method in "paper", "best":
    plain = replace(every.classes, method=method)
    without, with_mscal = (
        median(seconds(every.using(classes).head, cache[f]) for f in frames[:60])
        for classes in (plain, replace(plain, mscal=(modules,)))
    )
    print(
        f"{method}, 80 classes: head {1e3 * without:.2f} ms, MSCAL adds {1e3 * (with_mscal - without):.2f} ms"
    )

if "--memory" in sys.argv:
    training.STEPS = (100, 200)  # memory does not depend on how long it trains
    for many in frames, [*frames] * 10:
        learn(detector, many)
        print(f"{len(many)} frames: peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")
