import io
import struct
import tracemalloc
from contextlib import suppress
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from raw_frames import ENCODINGS, LOSSLESS, original, raw_fields

from ovow_bags.encodings import compressed_to_rgb, decode, image_to_rgb
from ovow_bags.errors import FrameError
from ovow_bags.levels import Levels

_y, _x = np.mgrid[:48, :64]
SMOOTH = np.dstack([40 + 3 * _x, 220 - 3 * _y, 20 + _x + _y]).astype(np.uint8)
NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def raw(rgb, encoding, **changes):
    return SimpleNamespace(**{**raw_fields(rgb, encoding), **changes})


def saved(pixels, codec, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), codec, **options)
    return file.getvalue()


def error(a, b):
    assert (a.shape, a.dtype) == (b.shape, np.uint8)
    return np.abs(a.astype(int) - b).max()


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(("padding", "big_endian"), [(0, False), (7, False), (0, True), (32, True)])
def test_each_encoding_gives_its_original(encoding, padding, big_endian):
    rgb = image_to_rgb(SimpleNamespace(**raw_fields(SMOOTH, encoding, padding, big_endian)))
    assert error(rgb, original(SMOOTH, encoding)) <= (0 if encoding in LOSSLESS else 5)


@pytest.mark.parametrize("encoding", sorted(set(ENCODINGS) - {"uyvy", "yuyv", "nv12", "nv21", "yuv422_yuy2"}))
def test_results_equal_cv_bridge(encoding):
    if int(np.__version__.split(".")[0]) > 1:
        pytest.skip("ROS's cv_bridge is built for numpy 1")
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    for big_endian in (False, True):
        message = SimpleNamespace(**raw_fields(NOISE, encoding, big_endian=big_endian))
        expected = bridge.imgmsg_to_cv2(message, "rgb8")
        assert error(image_to_rgb(message), expected) == 0


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_a_camera_with_fewer_than_16_bits_is_not_dark(bits):
    grey = (SMOOTH[..., 1] / 255 * (2**bits - 1)).round().astype("<u2")
    expected = original(SMOOTH, "mono16")
    assert error(image_to_rgb(raw(SMOOTH, "mono16", data=grey.tobytes())), expected) == 0
    assert error(decode(cv2.imencode(".png", grey)[1]), expected) == 0


def mono16(samples, levels=None):
    return image_to_rgb(raw(SMOOTH, "mono16", data=samples.astype("<u2").tobytes()), levels)[..., 0].astype(
        int
    )


def test_hot_pixels_change_no_other():
    samples = SMOOTH[..., 1] * np.uint16(16)
    plain = mono16(samples)
    samples[5, :20] = 65535
    assert (mono16(samples) != plain).sum() == 20


def test_a_narrow_band_is_stretched_and_a_capped_cameras_noise_is_not():
    band = mono16(np.linspace(7800, 8400, 48 * 64).reshape(48, 64))
    assert (band.min(), band.max()) == (0, 255) and abs(np.median(band) - 127) < 3
    assert mono16(np.random.default_rng(0).normal(168, 3, (48, 64))).max() < 24


@given(st.integers(200, 64_000), st.floats(0, 0.95))
def test_a_slightly_brighter_frame_is_scaled_alike(high, low):
    samples = np.linspace(low * high, high, 48 * 64).reshape(48, 64)
    assert np.abs(mono16(samples * 1.01) - mono16(samples)).max() <= 10


def test_a_cameras_levels_ride_out_a_lamp_and_follow_a_new_exposure_at_once():
    dusk, levels = np.linspace(0, 1000, 48 * 64).reshape(48, 64), Levels()
    lit, before = np.where(dusk > 950, 4095, dusk), mono16(dusk, levels).mean()
    assert mono16(lit).mean() < 0.5 * before and mono16(lit, levels).mean() > 0.75 * before
    assert abs(mono16(16 * dusk, levels).mean() - before) < 2


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_a_file_of_12_bit_colour_is_not_dark(suffix):
    bgr = (SMOOTH[..., ::-1] / 255 * 4095).round().astype(np.uint16)
    assert error(decode(cv2.imencode(suffix, bgr)[1]), SMOOTH) == 0


def test_nv12_whose_step_counts_the_colour_plane():
    assert error(image_to_rgb(raw(SMOOTH, "nv12", step=96)), image_to_rgb(raw(SMOOTH, "nv12"))) == 0


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": bytes(100)}, "truncated"),
        ({"step": 64}, "wrong step"),
        ({"data": bytes(48 * 200)}, "wrong step"),
        ({"width": 0}, "zero size"),
        ({"encoding": "rgb9"}, "unknown encoding 'rgb9'"),
        ({"encoding": "16UC1"}, "depth"),
        ({"encoding": "32FC1"}, "depth"),
        ({"encoding": "8UC3"}, "order"),
        ({"encoding": "yuyv", "width": 63}, "pairs"),
        ({"width": 60_000, "height": 60_000}, "limit of 67,108,864"),
    ],
)
def test_a_bad_raw_frame_names_its_cause(changes, cause):
    with pytest.raises(FrameError, match=cause):
        image_to_rgb(SimpleNamespace(**{**raw_fields(SMOOTH, "rgb8"), **changes}))


@given(st.sampled_from(ENCODINGS), st.integers(0, 6), st.integers(0, 6), st.integers(0, 50), st.booleans())
def test_any_geometry_is_read_or_refused(encoding, width, height, step, planar):
    data = bytes(step * height * (3 if planar else 2) // 2)
    message = raw(SMOOTH, encoding, width=width, height=height, step=step, data=data)
    with suppress(FrameError):
        assert image_to_rgb(message).shape == (height, width, 3)


@pytest.mark.parametrize("label", ["jpeg", "jpg", "png", "rgb8; jpeg compressed bgr8", ""])
def test_the_bytes_tell_the_codec(label):
    for codec in ("JPEG", "PNG"):
        data = saved(NOISE, codec)
        expected = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
        assert error(compressed_to_rgb(SimpleNamespace(format=label, data=data)), expected) == 0


def test_a_compressed_mosaic_gets_its_colours():
    mosaic = np.frombuffer(raw(SMOOTH, "bayer_grbg8").data, np.uint8).reshape(48, 64)
    message = SimpleNamespace(format="bayer_grbg8; png compressed ", data=saved(mosaic, "PNG"))
    assert error(compressed_to_rgb(message), SMOOTH) <= 5


@pytest.mark.parametrize(
    "label", ["16UC1; compressedDepth png", "32FC1; compressedDepth", "16UC1; png compressed"]
)
def test_compressed_depth_is_refused(label):
    with pytest.raises(FrameError, match="depth"):
        compressed_to_rgb(SimpleNamespace(format=label, data=saved(SMOOTH, "PNG")))


@given(st.sampled_from(["JPEG", "PNG", "BMP", "WEBP"]), st.floats(0, 0.95), st.booleans())
def test_a_truncated_file_never_comes_back_half_grey(codec, share, closed):
    data = saved(NOISE, codec)
    with pytest.raises(FrameError):
        decode(data[: int(len(data) * share)] + b"\xff\xd9" * closed)


def test_a_webcams_stray_bytes_are_harmless():
    data = saved(NOISE, "JPEG")
    assert error(decode(data[:-2] + bytes(20) + data[-2:] + bytes(100)), decode(data)) == 0


@pytest.mark.parametrize("side", [9_000, 12_000, 60_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_enormous_header_is_refused_before_allocating(side):
    data = saved(NOISE, "JPEG").replace(struct.pack(">HH", 48, 64), struct.pack(">HH", side, side), 1)
    tracemalloc.start()
    with pytest.raises(FrameError, match="limit"):
        decode(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_only_a_photograph_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(SMOOTH, "JPEG", exif=exif)
    as_sent = compressed_to_rgb(SimpleNamespace(format="jpeg", data=data))
    assert as_sent.shape == SMOOTH.shape
    assert error(decode(data, upright=True), np.rot90(as_sent, -1)) == 0
