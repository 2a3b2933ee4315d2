"""The bags as other programs see them."""

import sqlite3
from contextlib import closing

import pytest
import yaml
from mcap.reader import make_reader
from mcap_ros2._dynamic import generate_dynamic
from mcap_ros2.decoder import DecoderFactory

from ovow_bags.convert import Conversion
from ovow_bags.recipe import Recipe

HASHES = {
    "vision_msgs/msg/Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "tf2_msgs/msg/TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
}


def read_mcap(bag):
    """The metadata inside the file, each topic's QoS, and (topic, time, message) for every message."""
    with (bag / f"{bag.name}.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        assert reader.get_header().profile == "ros2"
        (inside,) = (record.metadata["serialized_metadata"] for record in reader.iter_metadata())
        qos = {c.topic: c.metadata["offered_qos_profiles"] for c in reader.get_summary().channels.values()}
        return (
            inside,
            qos,
            [(c.topic, m.log_time, decoded) for _, c, m, decoded in reader.iter_decoded_messages()],
        )


def read_sqlite(bag):
    with closing(sqlite3.connect(bag / f"{bag.name}.db3")) as db:
        ((inside,),) = db.execute("SELECT metadata FROM metadata")
        definitions = db.execute("SELECT topic_type, encoded_message_definition FROM message_definitions")
        decode = {kind: generate_dynamic(kind, text)[kind] for kind, text in definitions}
        qos = dict(db.execute("SELECT name, offered_qos_profiles FROM topics"))
        rows = db.execute(
            "SELECT name, type, timestamp, data FROM messages JOIN topics ON topic_id = topics.id"
        )
        return inside, qos, [(topic, time, decode[kind](data)) for topic, kind, time, data in rows]


@pytest.fixture(params=["sqlite3", "mcap"])
def written(request, nuimages, tmp_path):
    bag = Conversion(nuimages, Recipe(sweeps=True, storage=request.param)).write(tmp_path / "out")[0]
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert metadata["storage_identifier"] == request.param
    return bag, metadata, *(read_mcap if request.param == "mcap" else read_sqlite)(bag)


def test_an_independent_reader_decodes_every_message(written, nuimages):
    *_, messages = written
    (truth,) = (message for topic, _, message in messages if topic == "/cam_front/ground_truth")
    pictures = [message for topic, _, message in messages if topic == "/cam_front/image_raw/compressed"]
    assert str(truth.header) == str(pictures[1].header)
    assert (pictures[1].format, pictures[1].data) == (
        "jpeg",
        min(nuimages.glob("samples/CAM_FRONT/*")).read_bytes(),
    )
    car = truth.detections[1]
    assert (car.id, car.results[0].hypothesis.class_id) == ("object0", "vehicle.car")
    assert (car.bbox.center.position.x, car.bbox.center.position.y, car.bbox.size_x, car.bbox.size_y) == (
        25.5,
        45,
        31,
        50,
    )


def test_metadata_has_what_rosbag2_reads_on_humble_and_jazzy(written):
    """The keys and types are those of the YAML decoders in both branches of rosbag2."""
    bag, metadata, inside, stored_qos, messages = written
    times = [time for _, time, _ in messages]
    extent = {
        "starting_time": {"nanoseconds_since_epoch": min(times)},
        "duration": {"nanoseconds": max(times) - min(times)},
        "message_count": len(messages),
    }
    assert yaml.safe_load(inside) == metadata  # Jazzy reads this copy too
    assert (
        metadata.items() >= {"version": 8, "compression_format": "", "compression_mode": "", **extent}.items()
    )
    (file,) = metadata["relative_file_paths"]
    assert (bag / file).is_file() and metadata["files"] == [{"path": file, **extent}]
    assert all(isinstance(text, str) for text in (metadata["ros_distro"], *metadata["custom_data"].values()))
    assert len(metadata["topics_with_message_count"]) == 8
    for entry in metadata["topics_with_message_count"]:
        topic = entry["topic_metadata"]
        assert entry["message_count"] == sum(name == topic["name"] for name, _, _ in messages)
        assert topic["serialization_format"] == "cdr"
        assert topic["type_description_hash"].startswith("RIHS01_" + HASHES.get(topic["type"], ""))
        assert topic["offered_qos_profiles"] == stored_qos[topic["name"]]
        # A string of YAML with rmw's numbers, the only form that Humble reads.
        (qos,) = yaml.safe_load(topic["offered_qos_profiles"])
        latched, unset = topic["name"] == "/tf_static", {"sec": 0, "nsec": 0}
        assert qos == {
            **dict.fromkeys(["history", "reliability", "liveliness"], 1),
            **dict.fromkeys(["deadline", "lifespan", "liveliness_lease_duration"], unset),
            "depth": 1 if latched else 10,
            "durability": 1 if latched else 2,
            "avoid_ros_namespace_conventions": False,
        }
