"""Writes a ROS 2 bag that is whole or absent."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from typing import Final

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from .errors import OvowError
from .files import atomic, refuse_existing
from .paths import refuse_for_sqlite
from .wire import STORE, Record, Topic

VERSION: Final = 8
"""The last whose QoS is a string, as Humble needs. Jazzy reads it too."""


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[Topic, Connection] = {}
        self.notes = writer.custom_data
        """Text for the `custom_data` of metadata.yaml."""

    def write(self, record: Record) -> None:
        topic = record.topic
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic.name, topic.type, typestore=STORE, offered_qos_profiles=[_qos(topic)]
            )
        self._writer.write(self._connections[topic], record.time_ns, record.data)


@contextmanager
def write_bag(path: Path, storage: str = "sqlite3", overwrite: bool = False) -> Iterator[BagWriter]:
    refuse_existing(path, overwrite)
    if path.exists() and not (path / "metadata.yaml").is_file():
        raise OvowError(f"{path} exists and is not a bag, so it is not replaced")
    if storage == "sqlite3":
        refuse_for_sqlite(path)
    for killed in path.parent.glob(f".partial-*/{escape(path.name)}"):
        shutil.rmtree(killed.parent)
    with atomic(path) as partial:
        inner = partial / path.name  # the storage file is named after its folder
        try:
            with Writer(inner, version=VERSION, storage_plugin=StoragePlugin[storage.upper()]) as writer:
                yield BagWriter(writer)
        except sqlite3.Error as error:  # a full disk is no OSError here
            raise OvowError(f"cannot write {path}: {error}") from None
        for file in sorted(inner.iterdir()):
            file.rename(partial / file.name)
        inner.rmdir()
        if path.exists():
            shutil.rmtree(path)


def _qos(topic: Topic) -> Qos:
    unset = QosTime(0, 0)
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=1 if topic.latched else 10,
        reliability=QosReliability.RELIABLE,
        durability=QosDurability.TRANSIENT_LOCAL if topic.latched else QosDurability.VOLATILE,
        deadline=unset,
        lifespan=unset,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )
