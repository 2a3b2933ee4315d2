"""A folder of real photographs, and `ovow review` serving it."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from skimage import data as photos

from ovow_perception.cli.main import main
from ovow_perception.discovery.folder import Folder

OVOW = Path(sys.executable).with_name("ovow")
THINGS = photos.chelsea()[:, 60:360], photos.coffee()[:, 80:480]


def yard(seed):
    """A cat, a cup, a cat and a cup on gravel."""
    random = np.random.default_rng(seed)
    canvas = cv2.cvtColor(cv2.resize(photos.gravel(), (384, 384)), cv2.COLOR_GRAY2RGB)
    for slot, thing in enumerate(THINGS * 2):
        side = int(random.integers(110, 140))
        x, y = 192 * np.array(divmod(slot, 2)) + random.integers(10, 40, 2)
        canvas[y : y + side, x : x + side] = cv2.resize(thing, (side, side), interpolation=cv2.INTER_AREA)
    return canvas


@cache
def _discovered(root):
    (root / "drive").mkdir(parents=True)
    for seed in range(16):
        cv2.imwrite(str(root / "drive" / f"<i>{seed}.png"), yard(seed)[..., ::-1])
    assert main(["discover", str(root / "drive"), "--out", str(root / "review")]) == 0
    return root / "review"


def discovered(tmp_path_factory, name="review"):
    """A copy of one folder that is made once."""
    original = _discovered(tmp_path_factory.getbasetemp() / "yard")
    return Folder(shutil.copytree(original, tmp_path_factory.mktemp("copy") / name))


@contextmanager
def serving(path, *options, command=(OVOW,), port=0):
    """The server's process, with its `url` and `port`."""
    words = [*command, "review", path, "--port", str(port), *options]
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores Ctrl-C
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, preexec_fn=interruptible) as server:
        try:
            server.url = server.stdout.readline().split()[1]
            server.port = int(server.url.strip("/").rpartition(":")[2])
            yield server
        finally:
            server.kill()
