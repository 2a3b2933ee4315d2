"""One file of a bag, read without a write to it or beside it."""

import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import apsw
from rosbags import rosbag1
from rosbags.interfaces import Connection, ConnectionExtRosbag1, Qos, QosDurability
from rosbags.rosbag2.metadata import parse_qos
from rosbags.rosbag2.storage_mcap import McapReader

from .paths import kind_of, wal_of
from .wire import Topic

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Span = tuple[int | None, int | None]
"""From one time in nanoseconds, and before another. None leaves an end open."""
Rows = Iterable[tuple[int, int, bytes]]
"""Each message's channel, time and bytes."""
LAST_NS = 2**63 - 1
MCAP_MAGIC = b"\x89MCAP0\r\n"


class Channel(NamedTuple):
    topic: Topic
    serialization: str
    messages: int


class Storage(NamedTuple):
    channels: dict[int, Channel]
    start_ns: int
    end_ns: int
    read: Callable[[Collection[int], Span], Rows]


def open_storage(path: Path, stack: ExitStack) -> Storage:
    """It stays open as long as `stack`."""
    path.stat()  # sqlite would not say that it is absent
    if path.suffix.lower() == ".zstd":
        packed, path = path, Path(stack.enter_context(TemporaryDirectory()), path.stem)
        with zstd.open(packed) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
    if not (opener := {".db3": _sqlite, ".mcap": _mcap, ".bag": _ros1}.get(path.suffix.lower())):
        remedy = "run `rosbag reindex` on it" if kind_of(path) == ".bag.active" else "unpack or rename it"
        raise ValueError(f"{kind_of(path) or path.suffix} files are not read: {remedy}")
    return opener(path, stack)


def unpacked(data: bytes) -> bytes:
    """A recorder may compress each message. CDR starts with a zero, so it needs no metadata.yaml to tell."""
    return zstd.decompress(data) if data[:4] == b"\x28\xb5\x2f\xfd" else data


def topic_of(name: str, kind: str, qos: Iterable[Qos] = (), latched: bool = False) -> Topic:
    latched = latched or any(each.durability == QosDurability.TRANSIENT_LOCAL for each in qos)
    return Topic("/" + name.lstrip("/"), kind, latched or name.endswith("tf_static"))


def _sqlite(path: Path, stack: ExitStack) -> Storage:
    """rosbags opens every database as immutable, which hides the rows that are still in its -wal file."""
    # With no real locks and exclusive locking, sqlite indexes that file in memory, and needs no -shm file.
    mode = "vfs=unix-none" if wal_of(path) else "immutable=1"
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    db = stack.enter_context(closing(apsw.Connection(f"{path.resolve().as_uri()}?{mode}", flags)))
    db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    db.pragma("locking_mode", "exclusive")
    query: Callable[..., Any] = db.execute
    counts = dict(query("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
    has_qos = any(column[1] == "offered_qos_profiles" for column in query("PRAGMA table_info(topics)"))
    columns = f"id, name, type, serialization_format, {'offered_qos_profiles' if has_qos else 'NULL'}"
    channels = {
        key: Channel(topic_of(name, kind, parse_qos(qos)), serialization, counts.get(key, 0))
        for key, name, kind, serialization, qos in query(f"SELECT {columns} FROM topics ORDER BY id")
    }
    [(first,)], [(last,)] = (query(f"SELECT {end}(timestamp) FROM messages") for end in ("min", "max"))

    def read(keys: Collection[int], span: Span) -> Rows:
        return query(
            f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({','.join('?' * len(keys))}) "
            "AND timestamp >= ? AND timestamp < ? ORDER BY timestamp",
            [*keys, -LAST_NS if span[0] is None else span[0], LAST_NS if span[1] is None else span[1]],
        )

    start_ns, end_ns = (LAST_NS, 0) if first is None else (first, last + 1)
    return Storage(channels, start_ns, end_ns, read)


def _mcap(path: Path, stack: ExitStack) -> Storage:
    with path.open("rb") as file:
        start = file.read(len(MCAP_MAGIC))
        file.seek(-len(start), os.SEEK_END)
        if start == MCAP_MAGIC != file.read():
            raise ValueError("it is cut off: run `mcap recover` on it")
    reader = McapReader(path)
    reader.open()
    stack.callback(reader.close)
    for chunk in reader.chunks:
        if not chunk.message_index_offsets:  # they are optional, and rosbags takes such a chunk for empty
            chunk.channel_count.update(dict.fromkeys(reader.channels, 1))
    if any(connection.msgcount for connection in reader.connections):
        return _through(reader, reader.metadata.start_time, reader.metadata.end_time)
    reader.meta_scan()  # the counts are optional too
    found = reader.statistics
    assert found
    counts = found.channel_message_counts
    reader.connections = [each._replace(msgcount=counts.get(each.id, 0)) for each in reader.connections]
    return _through(reader, found.start_time, found.end_time + bool(counts))


def _ros1(path: Path, stack: ExitStack) -> Storage:
    with path.open("rb") as file:
        if file.read(7) != b"#ROSBAG":  # rosbags reads up to the first newline, however far that is
            raise ValueError("it does not start with #ROSBAG")
    reader = stack.enter_context(rosbag1.Reader(path))
    return _through(reader, reader.start_time, reader.end_time)


def _through(reader: McapReader | rosbag1.Reader, start_ns: int, end_ns: int) -> Storage:
    def read(keys: Collection[int], span: Span) -> Rows:
        chosen = [connection for connection in reader.connections if connection.id in keys]
        return (
            (connection.id, time_ns, data) for connection, time_ns, data in reader.messages(chosen, *span)
        )

    return Storage({each.id: _channel(each) for each in reader.connections}, start_ns, end_ns, read)


def _channel(connection: Connection) -> Channel:
    name, kind, ext = connection.topic, connection.msgtype, connection.ext
    if isinstance(ext, ConnectionExtRosbag1):
        return Channel(topic_of(name, kind, latched=bool(ext.latching)), "ros1", connection.msgcount)
    topic = topic_of(name, kind, ext.offered_qos_profiles)
    return Channel(topic, ext.serialization_format, connection.msgcount)
