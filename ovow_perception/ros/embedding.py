"""Opens a new class set beside a running detector.

New text needs torch. Importing that would hold up every thread for seconds and keep its memory for good, so a
process of its own fills the text cache first.
"""

import json
import os
import subprocess
import sys
import threading
from dataclasses import asdict

from ovow_bags.errors import OvowError
from ..detector import Detector
from ..openworld.loading import open_classes
from ..options import Options

PATIENCE_S = 300


def with_classes(detector: Detector, options: Options) -> Detector:
    """A detector for `options.classes` that shares this one's network."""
    options.backbone, options.weights = detector.backbone.name, detector.backbone.weights
    with subprocess.Popen(
        [sys.executable, "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        start_new_session=True,  # a terminal's Ctrl-C is for the node
    ) as child:
        assert child.stdin and child.stdout
        print(json.dumps(asdict(options)), file=child.stdin, flush=True)
        try:
            status = child.wait(PATIENCE_S)
        except subprocess.TimeoutExpired:
            child.kill()
            raise OvowError(f"embedding the classes took more than {PATIENCE_S} s") from None
        if status:
            refusal = child.stdout.read().strip()
            raise OvowError(refusal or f"embedding the classes ended with status {status}")
    return detector.using(open_classes(options)[1])


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    given = Options(**json.loads(input()))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        open_classes(given)
    except OvowError as error:
        print(error)
        sys.exit(2)
