"""The real node, in its own process, over DDS."""

import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from raw_frames import ENCODINGS, LOSSLESS, original, raw_fields
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import LabelInfo

from ovow_perception.boxes import iou
from ovow_perception.frames.encodings import decode, image_to_rgb
from ovow_perception.messages import from_message
from ovow_perception.ros.client import DETECTOR_NODE, jpeg_image, raw_image, ros_arguments, started
from ovow_perception.ros.inbox import Inbox

CAMERAS = "/raw/image_raw,/jpeg/image_raw/compressed,/lossy/image_raw," + ",".join(
    f"/{name}/image" for name in ("busy", "calm", "cyclone", "mistyped")
)
PATIENT = ("max_latency:=1e12", "max_silence:=1e12")


def small(photo):
    return cv2.resize(photo, (320, 180), interpolation=cv2.INTER_AREA)


def status_of(diagnostics, topic):
    found = [status for array in diagnostics for status in array.status if status.hardware_id == topic]
    return found[-1] if found else DiagnosticStatus()


def count(diagnostics, topic, key):
    return next((float(item.value) for item in status_of(diagnostics, topic).values if item.key == key), 0)


def assert_same(found, expected):
    assert found.label.tolist() == expected.label.tolist()
    for column in ("xyxy", "score", "ood"):
        np.testing.assert_allclose(getattr(found, column), getattr(expected, column), atol=1e-3)


@pytest.fixture(scope="module")
def log(probe, photo, tmp_path_factory):
    """Runs the node that most tests share, and gives the file of what it prints."""
    path = tmp_path_factory.mktemp("node") / "log"
    with (
        path.open("w") as file,
        started(
            DETECTOR_NODE, *ros_arguments(f"cameras:={CAMERAS}", *PATIENT, "no_tracks:=true"), stderr=file
        ) as node,
    ):
        yield path
        assert node.poll() is None, path.read_text()


def test_every_encoding_gives_the_detections_of_its_original(log, camera, photo, detector):
    feed = camera("/raw/image_raw", "/raw/detections")
    originals = {family: detector(original(photo, family)) for family in ("rgb", "mono")}
    for index, encoding in enumerate(ENCODINGS):
        fields = raw_fields(photo, encoding, padding=index % 3 * 16, big_endian=index % 4 == 1)
        data = fields.pop("data")
        message = Image(**fields)
        message.data.frombytes(data)
        found = from_message(feed.ask(message))
        expected = originals["mono" if encoding.startswith("mono") else "rgb"]
        if encoding in LOSSLESS:
            assert_same(found, expected)
        else:  # these keep less colour detail than the original has
            assert_same(found, detector(image_to_rgb(message)))
            clearest = expected[np.union1d([0, 1, 2], np.flatnonzero(~expected.is_unknown)[:1])]
            overlap = iou(clearest.xyxy, found.xyxy)
            match = found[overlap.argmax(1)]
            assert overlap.max(1).min() > 0.85, encoding
            assert match.label.tolist() == clearest.label.tolist(), encoding
            np.testing.assert_allclose(match.score, clearest.score, atol=0.1, err_msg=encoding)


def test_compressed_frames_and_the_drawn_picture(log, camera, listen, wait, probe, photo, detector):
    pictures = listen(CompressedImage, "/jpeg/detections_image/compressed")
    feed = camera("/jpeg/image_raw/compressed", "/jpeg/detections")
    for suffix in (".png", ".jpg"):
        data = cv2.imencode(suffix, photo[..., ::-1])[1].tobytes()
        answer = feed.ask(jpeg_image(data))
        assert_same(from_message(answer), detector(decode(data)))
    wait(lambda: pictures and pictures[-1].header == answer.header)
    change = np.abs(decode(pictures[-1].data).astype(int) - photo).max(2)
    assert 0.001 < (change > 60).mean() < 0.3


def test_an_empty_frame_is_answered(log, camera):
    feed = camera("/raw/image_raw", "/raw/detections")
    assert not feed.ask(raw_image(np.zeros((180, 320, 3), np.uint8))).detections


def test_a_best_effort_publisher(log, camera, photo, detector):
    feed = camera("/lossy/image_raw", "/lossy/detections", qos_profile_sensor_data)
    assert_same(from_message(feed.ask(raw_image(small(photo)))), detector(small(photo)))


def test_bad_frames_are_logged_and_skipped(log, camera, listen, wait, photo):
    diagnostics = listen(DiagnosticArray, "/diagnostics")
    feed = camera("/raw/image_raw", "/raw/detections")
    faults = {"wrong step": ("step", 5), "unknown encoding": ("encoding", "x"), "truncated": ("height", 999)}
    for cause, (field, value) in faults.items():
        message = raw_image(small(photo))
        setattr(message, field, value)
        feed.send(message)
        wait(lambda cause=cause: f"/raw/image_raw: skipped a bad frame: {cause}" in log.read_text())
    assert feed.ask(raw_image(small(photo))).detections
    assert len(feed.answers) == 1
    wait(lambda: count(diagnostics, "/raw/image_raw", "bad") == 3)
    assert status_of(diagnostics, "/raw/image_raw").level == DiagnosticStatus.WARN


def test_a_flood_is_dropped_for_the_newest_frame_and_starves_nobody(log, camera, listen, wait, photo):
    diagnostics = listen(DiagnosticArray, "/diagnostics")
    busy, calm = camera("/busy/image", "/busy/detections"), camera("/calm/image", "/calm/detections")
    message = raw_image(small(photo))
    for index in range(100):
        newest = busy.send(message)
        if index == 10:
            calm.send(message)
        time.sleep(0.001)
    wait(lambda: calm.answers and busy.answers and busy.answers[-1].header.stamp.sec == newest)
    assert len(busy.answers) < 80
    wait(lambda: count(diagnostics, "/busy/image", "processed") == len(busy.answers))
    assert count(diagnostics, "/busy/image", "dropped") > 0
    assert count(diagnostics, "/busy/image", "latency_p50_ms") > 0


def test_a_topic_of_the_wrong_type_is_explained(log, probe, wait):
    publisher = probe.create_publisher(CompressedImage, "/mistyped/image", 1)
    wait(lambda: "/mistyped/image: no frame has arrived: it carries sensor_msgs/msg/Comp" in log.read_text())
    probe.destroy_publisher(publisher)


def test_the_inbox_takes_turns():
    inbox = Inbox()
    assert [inbox.put(*pair) for pair in (("a", 1), ("b", 1), ("a", 2))] == [False, False, True]
    assert inbox.take() == ("a", 2)
    inbox.put("a", 3)
    inbox.put("b", 2)
    assert [inbox.take(), inbox.take()] == [("b", 2), ("a", 3)]


def test_an_independent_dds_client(log, photo, detector):
    pytest.importorskip("cyclonedds")
    from cyclone_client import detect

    boxes = detect("cyclone", small(photo))
    expected = detector(small(photo))
    assert [box.results[0].class_id for box in boxes] == expected.label.tolist()
    np.testing.assert_allclose([box.results[0].score for box in boxes], expected.score, atol=1e-3)
    np.testing.assert_allclose([box.x - box.size_x / 2 for box in boxes], expected.xyxy[:, 0], atol=1e-2)


def test_parameters_as_ros_types_them_and_ctrl_c(probe, photo, camera, listen, wait, processes):
    command = ros_arguments(
        "classes:=[motorcycle, bench]", "min_score:=0", "outputs:=seen", "use_sim_time:=true"
    )
    command += ["-r", "__ns:=/robot", "-r", "image_raw:=/remapped/image"]
    node = processes.enter_context(started(DETECTOR_NODE, *command, stderr=subprocess.PIPE, text=True))
    feed = camera("/remapped/image", "/robot/seen/detections")
    found = from_message(feed.ask(raw_image(small(photo))))
    assert (len(found), set(found.nearest)) == (100, {"motorcycle", "bench"})
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    labels = listen(LabelInfo, "/robot/detector_node/labels", latched)
    wait(lambda: labels)
    assert [entry.class_name for entry in labels[0].class_map] == ["motorcycle", "bench", "unknown"]
    assert labels[0].threshold == 0
    feed.send(raw_image(small(photo)))
    node.send_signal(signal.SIGINT)
    node.send_signal(signal.SIGTERM)
    assert "Traceback" not in node.communicate(timeout=20)[1]
    assert node.returncode == 0


def test_a_failed_inference_is_never_an_empty_road(probe, photo, camera, listen, wait, processes):
    script = """
from ovow_perception.ros import detector_node
def fail(*_): raise RuntimeError("out of memory")
detector_node.Detector.head = fail
detector_node.main()"""
    node = processes.enter_context(
        started(sys.executable, "-c", script, *ros_arguments("cameras:=/failing/image", *PATIENT))
    )
    diagnostics = listen(DiagnosticArray, "/diagnostics")
    feed = camera("/failing/image", "/failing/detections")
    feed.send(raw_image(small(photo)))
    wait(lambda: status_of(diagnostics, "/failing/image").level == DiagnosticStatus.ERROR)
    assert "out of memory" in status_of(diagnostics, "/failing/image").message
    assert not feed.answers
    assert node.poll() is None


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ("min_scor:=0.5", "did you mean 'min_score'?"),
        ("min_score:=high", "min_score must be a number"),
        ("min_score:=2", "from 0 to 1"),
        ("method:=papers", "did you mean 'paper'?"),
        ("weights:=[a,b]", "weights must be text"),
        ("cameras:=/a/left,/a/right", "would share /a/detections"),
        ("cameras:=/front camera", "not a valid topic name"),
        ("outputs:=[/a,/b]", "one namespace for each"),
        ("classes:=car,unknown", "reserved"),
    ],
)
def test_a_bad_parameter_stops_start_up_with_one_line(probe, parameter, message):
    done = subprocess.run(
        [DETECTOR_NODE, *ros_arguments(parameter)], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert message in line
