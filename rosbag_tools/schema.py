"""The columns that ovow reads from the tables of nuScenes and nuImages."""

from typing import Annotated

from msgspec import Meta, field

from .tables import Row

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
FolderName = Annotated[str, Meta(pattern=r"\A\w[\w.+-]*\Z")]
TopicName = Annotated[str, Meta(pattern=r"\A[A-Za-z][A-Za-z0-9_]*\Z")]


class Category(Row):
    token: str
    name: str


class Sensor(Row):
    token: str
    channel: TopicName
    modality: str


class CalibratedSensor(Row):
    token: str
    sensor_token: str
    translation: Vector
    rotation: Quaternion
    camera_intrinsic: tuple[Vector, ...]
    camera_distortion: Annotated[tuple[float, ...], Meta(max_length=6)] = ()


class EgoPose(Row):
    token: str
    translation: Vector
    rotation: Quaternion


class SampleData(Row):
    token: str
    sample_token: str
    ego_pose_token: str
    calibrated_sensor_token: str
    filename: str
    timestamp: Annotated[int, Meta(ge=0, lt=2**31 * 10**6)]
    is_key_frame: bool
    width: Annotated[int, Meta(ge=0, lt=2**16)]
    height: Annotated[int, Meta(ge=0, lt=2**16)]


# nuScenes


class Scene(Row):
    token: str
    name: FolderName


class Sample(Row):
    token: str
    scene_token: str


class Instance(Row):
    token: str
    category_token: str


class SampleAnnotation(Row):
    sample_token: str
    instance_token: str
    visibility_token: str
    translation: Vector
    size: Vector
    rotation: Quaternion


# nuImages, where a log stands for a scene


class Log(Scene):
    name: FolderName = field(name="logfile")


class LogSample(Sample):
    scene_token: str = field(name="log_token")


class ObjectAnn(Row):
    token: str
    sample_data_token: str
    category_token: str
    bbox: tuple[float, float, float, float]
