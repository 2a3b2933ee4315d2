"""Seconds and peak memory of the commands for labelled data, each a whole process, on small and large inputs.

Usage: python benchmarks/commands.py COCO_ROOT [PATTERN]

PATTERN is a regular expression that chooses rows. Every input is made of 32 of the root's val pictures, so
10,000 frames are 10,000 links, and the cache is read from memory. Their boxes get the classes in turn, which
makes the scores meaningless. Classes after COCO's 80 have random vectors in place of text embeddings.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image

from ovow_bags.tasks import load_tasks
from ovow_perception.backbones import open_backbone
from ovow_perception.core.arrays import unit
from ovow_perception.core.cache import cache_dir
from ovow_perception.data import open_data
from ovow_perception.openworld.classes import vocabulary
from ovow_perception.ros.isolation import private_domain

PICTURES = 32
SMALL, USUAL, LARGE = (320, 240), (1600, 900), (3840, 2160)
NAMES = [name for task in load_tasks("m-owodb") for name in task.values()]
NAMES += [f"kind {number}" for number in range(len(NAMES), 1203)]
# A child's ru_maxrss would start from this process's.
MAIN = """import sys; from ovow_perception.cli.main import main
status = main(); print(open("/proc/self/status").read()); sys.exit(status)"""


@dataclass(frozen=True)
class Job:
    command: str
    """`argument` fills in the braces. What follows "..." is left out of the table."""
    frames: int
    classes: int = 20
    size: tuple[int, int] = USUAL
    cold: bool = False

    def __str__(self):
        name = self.command.partition(" ...")[0].replace("{", "").replace("}", "")
        state = "" if self.command in WITHOUT_NETWORK else "cold" if self.cold else "warm"
        cells = name, f"{self.frames:,}", "{}x{}".format(*self.size), f"{self.classes:,}", state
        return "| " + " | ".join(cells)


EVALUATE = "evaluate ... {coco} --classes {classes} --out {out}"
RESCORE = "evaluate --detections ... {recorded} {coco} --classes {classes} --out {out}"
LEARN = "learn ... {coco} --add {classes} --out {out}.safetensors"
BENCHMARK = "benchmark m-owodb --method paper ... {coco} --out {out}"
LVIS = "benchmark lvis ... {lvis} --out {out}"
STUDY = "robustness --severities 3 ... {coco} --classes {classes} --out {out}"
NIGHT = "robustness --corruptions night ... {coco} --classes {classes} --out {out}"
SAMPLE = "robustness {bag} --frames 32 --corruptions none ... --classes {classes} --out {out}"
CONVERT = "convert ... nuimages {nuimages} --out {out}"
REPLAY = "replay --rate 1e9 ... {bag}"
WITHOUT_NETWORK = CONVERT, REPLAY, RESCORE
JOBS = [
    Job(EVALUATE, 1, cold=True),
    *(Job(EVALUATE, 32, size=size, cold=True) for size in (SMALL, USUAL, LARGE)),
    *(Job(EVALUATE, frames) for frames in (1, 1000, 10_000)),
    *(Job(EVALUATE, 1000, classes) for classes in (1, 1203)),
    *(Job(RESCORE, frames, 1203) for frames in (1000, 10_000)),
    Job(LEARN, 1, 1, cold=True),
    *(Job(LEARN, 32, 1, size, cold=True) for size in (SMALL, LARGE)),
    *(Job(LEARN, frames, 1) for frames in (32, 1000, 10_000)),
    *(Job(LEARN, 160, classes) for classes in (20, 80)),
    *(Job(BENCHMARK, frames, 80) for frames in (32, 320)),
    Job(LVIS, 1000, 1203),
    *(Job(STUDY, 1, size=size, cold=True) for size in (SMALL, USUAL, LARGE)),
    *(Job(NIGHT, 8, classes, cold=True) for classes in (1, 1203)),
    Job(NIGHT, 1, size=LARGE, cold=True),
    *(Job(SAMPLE, frames, size=SMALL, cold=True) for frames in (32, 10_000)),
    *(Job(command, frames, size=SMALL) for command in (CONVERT, REPLAY) for frames in (1, 1000, 10_000)),
    *(Job(command, 100, size=LARGE) for command in (CONVERT, REPLAY)),
]


def ovow(*arguments):
    """Seconds and peak megabytes."""
    if arguments[0] not in ("convert", "replay") and "--detections" not in arguments:
        arguments += ("--detail=fast",)
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", MAIN, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - start, int(re.search(r"VmHWM:\s*(\d+)", done.stdout)[1]) / 1024


def folder():
    return Path(tempfile.mkdtemp())


def own_cache():
    """The user's compiled networks and text embeddings, and no candidates."""
    usual, own = cache_dir(), folder()
    for part in usual.glob("*"):
        if part.name == "text":
            shutil.copytree(part, own / "text")
        elif part.name != "candidates":
            (own / part.name).symlink_to(part)
    os.environ["OVOW_CACHE"] = str(own)
    backbone, random = open_backbone(None, None), np.random.default_rng(0)
    [real] = vocabulary.embedded(backbone, [NAMES[:80]])
    backbone.embed_text = lambda new, _: unit(random.standard_normal((len(new), real.shape[1]), np.float32))
    vocabulary.embedded(backbone, [NAMES])


@cache
def pictures(size):
    """Each file, and its boxes."""
    made, home = [], folder()
    for frame in [frame for frame in open_data(sys.argv[1]).frames if len(frame.xyxy) > 2][:PICTURES]:
        Image.fromarray(frame.read()).resize(size).save(path := home / Path(frame.name).name)
        made.append((path, (frame.xyxy * np.tile(np.divide(size, (frame.width, frame.height)), 2)).tolist()))
    return made


def linked(job, home):
    """Each frame's number, file name and objects. The last class is not among the known ones."""
    home.mkdir()
    labels = cycle(range(job.classes + 1))
    for number, (path, boxes) in zip(range(job.frames), cycle(pictures(job.size))):
        (home / f"{number}.jpg").symlink_to(path)
        yield number, f"{number}.jpg", list(zip(boxes, labels, strict=False))


def coco(job, federated=False):
    root, (width, height) = folder(), job.size
    frames = list(linked(job, root / "images"))
    image, category = ({"neg_category_ids": [0]}, {"frequency": "f"}) if federated else ({}, {})
    names = NAMES[: job.classes] + ["other"] * (not federated)
    content = {
        "images": [dict(image, id=n, file_name=name, width=width, height=height) for n, name, _ in frames],
        "categories": [dict(category, id=label, name=name) for label, name in enumerate(names)],
        "annotations": [
            {"image_id": number, "category_id": label, "bbox": [x, y, right - x, bottom - y]}
            for number, _, objects in frames
            for (x, y, right, bottom), label in objects
            if label < len(names)
        ],
    }
    for split in "train", "val":
        (root / f"instances_{split}.json").write_text(json.dumps(content))
    return root


def nuimages(job):
    """One log of one camera. A frame's rows share a token."""
    root, (width, height) = folder(), job.size
    frames = [(str(number), name, objects) for number, name, objects in linked(job, root / "samples")]
    pose = {"translation": [0, 0, 0], "rotation": [1, 0, 0, 0]}
    shot = {"calibrated_sensor_token": "0", "is_key_frame": True, "width": width, "height": height}
    tables = {
        "log": [{"token": "0", "logfile": "log"}],
        "sensor": [{"token": "0", "channel": "CAM_FRONT", "modality": "camera"}],
        "calibrated_sensor": [dict(pose, token="0", sensor_token="0", camera_intrinsic=np.eye(3).tolist())],
        "category": [
            {"token": str(n), "name": name} for n, name in enumerate([*NAMES[: job.classes], "other"])
        ],
        "ego_pose": [dict(pose, token=token) for token, _, _ in frames],
        "sample": [{"token": token, "log_token": "0"} for token, _, _ in frames],
        "sample_data": [
            dict(shot, token=n, sample_token=n, ego_pose_token=n, filename=f"samples/{name}")
            | {"timestamp": 100_000 * (int(n) + 1)}
            for n, name, _ in frames
        ],
        "object_ann": [
            {"token": "", "sample_data_token": token, "category_token": str(label), "bbox": box}
            for token, _, objects in frames
            for box, label in objects
        ],
    }
    (root / "v1.0-mini").mkdir()
    for name, rows in tables.items():
        (root / "v1.0-mini" / f"{name}.json").write_text(json.dumps(rows))
    return root


@cache
def evaluated(classes, size):
    """Lines of detections for the pictures, which are then in the cache."""
    out = folder()
    ovow(*arguments(Job(EVALUATE, PICTURES, classes, size), out))
    return [json.loads(line) for line in (out / "detections.jsonl").read_text().splitlines()]


def argument(name, job, out):
    path = folder() / name
    if name == "classes":
        path.with_suffix(".txt").write_text("\n".join(NAMES[: job.classes]))
        return path.with_suffix(".txt")
    if name == "recorded":
        lines = zip(range(job.frames), cycle(evaluated(job.classes, job.size)))
        path.write_text("\n".join(json.dumps(line | {"source": f"{n}.jpg"}) for n, line in lines))
        return path
    if name == "bag":
        ovow("convert", "nuimages", nuimages(job), "--out", path)
        return path
    if name == "lvis":
        return coco(job, federated=True) / "instances_val.json"
    return out if name == "out" else {"coco": coco, "nuimages": nuimages}[name](job)


def arguments(job, out):
    words = job.command.replace(" ...", "").split()
    return [re.sub(r"{(\w+)}", lambda name: str(argument(name[1], job, out)), word) for word in words]


def main(pattern=""):
    own_cache()
    ovow(*arguments(Job(EVALUATE, 1), folder()))  # compiles the network, if nothing has yet
    print("| command | frames | size | classes | cache | seconds | MB |", "|---" * 7 + "|", sep="\n")
    for job in JOBS:
        if not re.search(pattern, str(job)):
            continue
        if job.cold:
            shutil.rmtree(cache_dir() / "candidates", ignore_errors=True)
            evaluated.cache_clear()
        elif job.command not in WITHOUT_NETWORK:
            evaluated(1, job.size)
        seconds, megabytes = ovow(*arguments(job, folder() / "out"))
        print(f"{job} | {seconds:.1f} | {megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as tempfile.tempdir, private_domain():
        main(*sys.argv[2:])
