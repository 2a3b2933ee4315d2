"""`make gpu-check` itself, on the CPU device."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
BARE = """
import pathlib, sys
for name in "cv2 PIL simplejpeg threadpoolctl openvino torchvision tensorrt scipy sklearn msgspec".split():
    sys.modules[name] = None
import gpu_check as check
from ovow_perception.runtimes.torch import TensorRuntime

TensorRuntime.resident = property(lambda _: True, lambda *_: None)
check.ROUNDS, check.ONCE = 1, check.ONCE[:-1]
weights = check.random_owlvit(pathlib.Path(sys.argv[1]), num_hidden_layers=1, image_size=192)
sys.exit(check.run("cpu", str(weights)))
"""


def test_it_fails_without_a_gpu():
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    ended = subprocess.run(
        [sys.executable, HERE / "gpu_check.py"], env=environment, capture_output=True, text=True
    )
    assert ended.returncode == 1 and "sees no CUDA GPU" in ended.stderr


def test_it_does_with_torch_and_transformers_and_names_what_it_skips(tmp_path):
    environment = os.environ | {
        "OVOW_CACHE": str(tmp_path),
        "OMP_NUM_THREADS": "1",
        "PYTHONPATH": str(HERE.parents[1]),
    }
    command = [sys.executable, "-c", BARE, tmp_path / "weights"]
    ended = subprocess.run(command, cwd=HERE, env=environment, capture_output=True, text=True)
    failed = {line.split(": ")[1] for line in ended.stdout.splitlines() if line.startswith("FAILED")}
    assert (ended.returncode, failed) == (1, {"half precision", "cuda graphs are recorded"}), ended.stderr
    for expected in (
        "SKIPPED TensorRT, owlvit: needs tensorrt",
        "ovow, 6 cameras",
        "ok      PyTorch, owlvit: head",
    ):
        assert expected in ended.stdout
