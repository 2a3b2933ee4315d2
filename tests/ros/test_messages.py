import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ovow_bags.vision import hypotheses_of
from ovow_perception import Detections
from ovow_perception.messages import from_message, to_message
from ovow_perception.ros.interfaces import TYPES

ARRAY = "vision_msgs/msg/Detection2DArray"
UPSTREAM_HASHES = {
    ARRAY: "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "tf2_msgs/msg/TFMessage": "RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
}
DEFINITIONS = {
    f"{file.parents[1].name}/msg/{file.stem}": file.read_text()
    for file in Path(__file__).parents[2].glob("ros2_ws/interfaces/*/msg/*.msg")
}
STORE = get_typestore(Stores.ROS2_JAZZY)
for _name, _text in DEFINITIONS.items():
    STORE.register(get_types_from_msg(_text, _name))


def header(types):
    return types["std_msgs/msg/Header"](
        stamp=types["builtin_interfaces/msg/Time"](sec=1, nanosec=2), frame_id="c"
    )


def detections(rows):
    score, ood = np.array(rows, np.float32).reshape(-1, 2).T
    xyxy = np.arange(4 * len(rows), dtype=np.float32).reshape(-1, 4) * 1.5
    return Detections(xyxy, score, ood, np.array(["car"] * len(rows), str))


@pytest.mark.parametrize("name", UPSTREAM_HASHES)
def test_our_definitions_have_upstreams_hashes(name):
    assert STORE.hash_rihs01(name) == UPSTREAM_HASHES[name]


@pytest.mark.skipif(os.environ.get("ROS_DISTRO") == "humble", reason="Humble has no type hashes")
@pytest.mark.parametrize("name", sorted(DEFINITIONS))
def test_the_types_that_rclpy_uses_have_the_same_hashes(name):
    from ament_index_python import get_package_share_path

    package, _, message = name.partition("/")
    described = json.loads((get_package_share_path(package) / f"{message}.json").read_text())
    hashes = {entry["type_name"]: entry["hash_string"] for entry in described["type_hashes"]}
    assert hashes[name] == STORE.hash_rihs01(name)


def test_the_verdict_has_the_full_score_and_the_unknowns_share_is_ood():
    message = to_message(
        TYPES, header(TYPES), replace(detections([(0.6, 0.25), (0.8, 0.8)]), track=np.array([7, 8]))
    )
    assert hypotheses_of(message) == [
        [("car", pytest.approx(0.6)), ("unknown", pytest.approx(0.2))],
        [("unknown", pytest.approx(0.8)), ("car", pytest.approx(0.2))],
    ]
    first = message.detections[0]
    assert (first.id, first.header, first.bbox.size_x, first.bbox.center.position.y) == (
        "7",
        header(TYPES),
        3,
        3,
    )


@given(st.lists(st.tuples(st.floats(1e-6, 1), st.floats(0, 1) | st.just(0.5)), max_size=5))
def test_rclpy_and_rosbags_read_what_the_other_wrote(rows):
    found = detections(rows)
    by_rclpy = serialize_message(to_message(TYPES, header(TYPES), found))
    by_rosbags = bytes(STORE.serialize_cdr(to_message(STORE.types, header(STORE.types), found), ARRAY))
    for message in (STORE.deserialize_cdr(by_rclpy, ARRAY), deserialize_message(by_rosbags, TYPES[ARRAY])):
        back = from_message(message)
        assert back.label.tolist() == found.label.tolist()
        assert back.nearest.tolist() == found.nearest.tolist()
        for column in ("xyxy", "score", "ood"):
            np.testing.assert_allclose(getattr(back, column), getattr(found, column), atol=1e-6)
