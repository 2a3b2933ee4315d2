"""The GPU path's own code, on the CPU device and on torch's meta device."""

import io
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import gpu_check
import numpy as np
import pytest
import simplejpeg
import torch
from PIL import Image
from skimage import data as photos
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ovow_bags.encodings import decode
from ovow_bags.errors import FrameError
from ovow_perception import Detector, OvowError
from ovow_perception.core.arrays import holding
from ovow_perception.detector import device_path
from ovow_perception.detector.device_path import score_batch
from ovow_perception.openworld import head
from ovow_perception.runtimes import cuda, replay, self_check
from ovow_perception.runtimes.torch import TorchRuntime, in_fp32

KINDS = ["owlvit", "owlv2", "yolo-world", "grounding-dino"]
every_backbone = pytest.mark.parametrize("kind", KINDS)
PHOTOS = [photos.coffee()[:150, :400], photos.chelsea()[:150, :400]]
pytestmark = pytest.mark.filterwarnings("error:There is a performance drop")  # vmap would loop


def on_device(detector):
    other = copy(detector)
    runtime = TorchRuntime(detector.backbone)
    runtime.batch_size, runtime.resident = 2, True
    other.run_on(runtime)
    return other.with_min_score(0)


def learned(detector, method):
    [found] = detector.candidates(PHOTOS[:1])
    classes = gpu_check.with_mscal(detector.classes, found.features.shape[1], found.level.max() + 1)
    return replace(classes, method=method, styles=classes.styles + np.float32(0.02))


def assert_same(ours, theirs):
    assert ours.label.tolist() == theirs.label.tolist() and len(ours)
    for name, tolerance in ("xyxy", 0.01), ("score", 1e-4), ("ood", 1e-4):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=tolerance)


@every_backbone
@pytest.mark.parametrize("shape", [(900, 1600), (333, 2101), (480, 301), (33, 31), (1, 1), (3001, 2)])
def test_resizing_in_torch_equals_opencvs(kind, shape, opened):
    frame = np.array(Image.fromarray(photos.astronaut()).resize(shape[::-1], Image.Resampling.NEAREST))
    backbone = opened(kind).backbone
    ours, theirs = backbone.prepare_batch(torch.from_numpy(frame[None]))[0].numpy(), backbone.prepare(frame)
    assert ours.shape == theirs.shape and np.abs(ours - theirs.astype(int)).max() <= 3


@every_backbone
def test_a_batch_on_the_device_gives_what_numpy_gives(kind, opened):
    detector = on_device(opened(kind)).using(learned(opened(kind), "paper"))
    frames = [PHOTOS[0][:, ::-1], torch.from_numpy(PHOTOS[1].copy()), photos.coffee()[:90, :300]]
    for ours, candidates in zip(detector(frames), detector.candidates(frames), strict=True):
        assert_same(ours, detector.head(candidates))


@pytest.mark.parametrize("method", ["best", "paper", "base"])
def test_the_head_in_torch_equals_numpys_on_trained_weights(detector, method):
    [whole] = detector.candidates([photos.coffee()])
    few = replace(whole[:99], xyxy=whole.xyxy[:99] * (np.arange(99)[:, None] % 3 > 0))  # some are empty
    taught = replace(learned(detector, method), probes=detector.classes.probes[:0])
    for candidates, classes in (
        (whole, replace(detector.classes, method=method)),
        (whole, taught),
        (few, taught),
    ):
        tensors = replace(
            candidates, **{name: torch.tensor(array) for name, array in candidates.arrays().items()}
        )
        for ours, theirs in zip(head.score(tensors, classes), head.score(candidates, classes), strict=True):
            np.testing.assert_allclose(ours, theirs, 1e-3, 1e-6, equal_nan=False)


class OnlyOnMeta(TorchDispatchMode):
    """A CUDA graph can record neither an upload nor a look at a value. Meta tensors have no values."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        for tensor in filter(torch.is_tensor, tree_leaves((args, kwargs, result))):
            assert tensor.is_meta or not tensor.ndim, function
        return result


@pytest.mark.parametrize("kind", ["trained", *KINDS[1:], "yolo-world-v1"])
def test_the_network_and_the_head_can_be_recorded(kind, opened, detector):
    one = detector if kind == "trained" else opened(kind)
    backbone, classes = one.backbone, learned(one, one.classes.method)
    graph = partial(in_fp32, backbone.graph().to("meta", torch.float16))
    pixels = backbone.prepare_batch(torch.empty(2, 150, 400, 3, dtype=torch.uint8, device="meta"))
    guide, constants = [torch.tensor(array).to("meta") for array in backbone.guide], {}
    with torch.no_grad(), holding(constants):
        score_batch(backbone, classes, 400, 150, *graph(pixels, *guide))
        count = len(constants)
        with OnlyOnMeta():
            results = score_batch(backbone, classes, 400, 150, *graph(pixels, *guide))
    assert len(constants) == count and sum(result.nbytes for result in results) < 2 * 32_000


def recording(run, _device):
    """As a CUDA graph does, it reads and writes the same tensors each time."""
    outputs = [output.contiguous() for output in run()]
    return lambda: [place.copy_(new) for place, new in zip(outputs, run(), strict=True)], outputs


def refusing(run, _device):
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize("record", [recording, refusing, lambda run, _: (bool, run())])
def test_a_recording_is_used_only_if_it_is_right(record, monkeypatch, caplog):
    monkeypatch.setattr(cuda, "can_record", lambda _: True)
    monkeypatch.setattr(cuda, "record", record)
    double = replay.Replayed(lambda x: [2 * x])
    results = [double(torch.tensor([float(x)]))[0] for x in range(6)]
    assert torch.cat(results).tolist() == [0, 2, 4, 6, 8, 10]
    assert double.recorded == (record is recording) == ("without a CUDA graph" not in caplog.text)


def test_a_recording_shares_no_workspace_with_other_work(monkeypatch):
    steps, built_in = Mock(), bool(torch.version.cuda)
    monkeypatch.setattr(cuda, "_side", Mock())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Mock())
    monkeypatch.setattr(torch.cuda, "graph", lambda *_, **__: nullcontext(steps.capture()))
    monkeypatch.setattr(torch._C, "_cuda_clearCublasWorkspaces", steps.clear, raising=built_in)
    cuda.record(steps.run, torch.device("cpu"))
    assert [name for name, *_ in steps.mock_calls] == ["run", "clear", "capture", "run", "clear"]


def test_recordings_follow_the_frames_and_the_classes(opened, monkeypatch):
    monkeypatch.setattr(cuda, "can_record", lambda _: True)
    monkeypatch.setattr(cuda, "record", recording)
    detector = on_device(opened("owlvit"))
    gpu_check.cuda_graphs_are_recorded(detector)
    gpu_check.head_equals_numpys(detector)
    gpu_check.learning(detector)


def test_far_takes_frames_on_the_device(opened, options):
    detector = on_device(
        Detector("car,", runtime="torch", device="cpu", **options("owlvit") | {"detail": "far"})
    )
    detector.ground_runtime.resident = True
    assert_same(detector(torch.from_numpy(PHOTOS[0].copy())), detector(PHOTOS[0]))
    assert len(next(detector.candidates(PHOTOS[:1]))) > len(next(opened("owlvit").candidates(PHOTOS[:1])))


def test_faults_on_the_device_are_errors(opened, monkeypatch):
    detector = on_device(opened("owlvit"))
    real = device_path.score_batch
    with monkeypatch.context() as patch:
        patch.setattr(
            device_path, "score_batch", lambda *a: [x / 2 if i == 2 else x for i, x in enumerate(real(*a))]
        )
        with pytest.raises(OvowError, match="disagrees with that on the CPU"):
            on_device(opened("owlvit"))(PHOTOS)
    detector.runtime.graph.embed.bias.data[0] = torch.inf
    with pytest.raises(OvowError, match="NaN or infinity"):
        detector(PHOTOS)

    def exhausted(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(cuda, "upload", exhausted)
    with pytest.raises(OvowError, match="out of memory on a batch of 2 at 400x150: lower batch_size"):
        detector(PHOTOS)


def test_the_self_check_catches_frames_that_change_places(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(self_check, "cache_dir", lambda: tmp_path)
    backbone, runtime = (
        opened("owlvit").backbone,
        TorchRuntime(opened("owlvit").backbone, "cpu", torch.float16),
    )
    runtime.resident, runtime.batch_size, forward = True, 2, runtime.forward
    assert self_check.disagreement(backbone, runtime) is None
    runtime.key, runtime.forward = "swapping", lambda pixels: forward(pixels.flip(0))
    assert "against fp32" in self_check.disagreement(backbone, runtime)


@pytest.mark.filterwarnings("ignore:The image decoding")
def test_jpeg_on_the_device_refuses_what_the_cpu_refuses(opened, monkeypatch, caplog):
    jpeg = pytest.importorskip("ovow_perception.runtimes.jpeg", reason="needs torchvision")
    detector, data = on_device(opened("owlvit")), simplejpeg.encode_jpeg(photos.coffee())
    with pytest.raises(OvowError, match="needs a GPU"):
        opened("owlvit").decoder()
    gpu_check.jpeg_decoding(detector)
    decoder = detector.decoder()
    Image.fromarray(photos.coffee()).save(png := io.BytesIO(), "PNG")
    np.testing.assert_array_equal(decoder(png.getvalue()), photos.coffee())
    size = data.index(b"\xff\xc0") + 5
    assert torch.is_tensor(decoder(data))
    for bad in b"", b"text", data[: len(data) // 2], data[:size] + b"\x23\x28" * 2 + data[size + 4 :]:
        with pytest.raises(FrameError) as expected:
            decode(bad)
        with pytest.raises(FrameError) as ours:
            decoder(bad)
        assert str(ours.value).split(" at 0x")[0] == str(expected.value).split(" at 0x")[0]

    real = jpeg.decode_jpeg
    monkeypatch.setattr(jpeg, "decode_jpeg", lambda *arguments: real(*arguments).flip(0))
    np.testing.assert_array_equal(jpeg.JpegDecoder("cpu")(data), decode(data))
    assert "its picture differs" in caplog.text
