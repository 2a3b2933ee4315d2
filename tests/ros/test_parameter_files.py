"""Slips in a parameter file, through the node that starts fastest. All three read theirs alike."""

import subprocess

import pytest

from ovow_perception.ros.client import DETECTOR_NODE

GOOD = "/**/replay_node:\n  ros__parameters:\n    bag: nowhere\n"
READ = "nowhere"


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("\ufeff# mine\r\n" + GOOD.replace("\n", "\r\n"), [], READ),
        ("relay_node:\n  ros__parameters:\n    a: 1\n" + GOOD, [], READ),
        ("car:\n  replay_node:\n    ros__parameters:\n      bag: nowhere\n", ["-r", "__ns:=/car"], READ),
        (GOOD.replace("bag", "bags"), [], "did you mean 'bag'?"),
        (GOOD.replace("ros__", "ros_"), [], "did you mean 'ros__parameters'?"),
        (GOOD.replace("replay", "repaly"), [], "did you mean 'replay_node'?"),
        (GOOD.replace("    ", "\t"), [], "found character '\\t'"),
        ("bag: nowhere\n", [], "bag must stand under a node's name"),
        (GOOD.replace("/**/", ""), ["-r", "__ns:=/car"], "sets nothing for /car/replay_node"),
    ],
    ids=range(9),
)  # fmt: skip
def test_a_file_is_read_or_its_slip_is_named(probe, tmp_path, content, arguments, message):
    (file := tmp_path / "mine.yaml").write_bytes(content.encode())
    command = [DETECTOR_NODE.with_name("replay_node"), "--ros-args", "--params-file", file, *arguments]
    said = subprocess.run(command, capture_output=True, text=True, timeout=60).stderr
    assert message in said and ("sets nothing" in said) == ("sets nothing" in message)
