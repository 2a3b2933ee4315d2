"""A simulated vehicle, whose geometry is worked out apart from ovow's."""

from types import SimpleNamespace as Fields

import numpy as np
from scipy.spatial.transform import Rotation

from ovow_perception.core.detections import Detections
from ovow_perception.frames.frame import Frame
from ovow_perception.scene.scene import Scene

WIDTH, HEIGHT, FOCAL, MOUNT_M = 1600, 900, 1000.0, 1.5
LOOKING_AHEAD = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def header(frame, seconds=0.0):
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return Fields(frame_id=frame, stamp=Fields(sec=sec, nanosec=nanosec))


def transform(parent, child, xyz=(0, 0, 0), rotation=None, seconds=0.0):
    quaternion = (0, 0, 0, 1) if rotation is None else rotation.as_quat()
    shift, turn = (
        Fields(**dict(zip("xyz", xyz, strict=True))),
        Fields(**dict(zip("xyzw", quaternion, strict=True))),
    )
    motion = Fields(translation=shift, rotation=turn)
    return Fields(transforms=[Fields(header=header(parent, seconds), child_frame_id=child, transform=motion)])


def camera_info(frame="front", **fields):
    k = np.array([[FOCAL, 0, WIDTH / 2], [0, FOCAL, HEIGHT / 2], [0, 0, 1]])
    usual = {
        "width": WIDTH,
        "height": HEIGHT,
        "k": k.ravel(),
        "p": (k @ np.eye(3, 4)).ravel(),
        "r": np.eye(3).ravel(),
    }
    usual |= {"d": [], "distortion_model": "", "binning_x": 0, "binning_y": 0}
    usual["roi"] = Fields(x_offset=0, y_offset=0, width=0, height=0)
    return Fields(header=header(frame), **usual | fields)


def yawed(degrees):
    return Rotation.from_euler("z", degrees, degrees=True)


def calibrated_scene(options=None, masks=None, **yaws):
    scene = Scene(options, masks)
    for name, yaw in (yaws or {"front": 0}).items():
        scene.calibrate(name, camera_info(name))
        scene.add_transforms(transform("base_link", name, (0, 0, MOUNT_M), yawed(yaw) * LOOKING_AHEAD), True)
    return scene


def post(x, y, yaw=0, width=0.4, tall=1.0):
    """The box of a thin thing that stands at (x, y) in the vehicle's frame."""
    right, down, ahead = (yawed(yaw) * LOOKING_AHEAD).inv().apply([x, y, -MOUNT_M])
    corners = np.array([right - width / 2, down - tall, right + width / 2, down])
    return corners / ahead * FOCAL + [WIDTH / 2, HEIGHT / 2] * 2


def boxes(*rows):
    """Each row is a box, a score, an OOD score and perhaps a class."""
    xyxy, score, ood = (np.array([row[column] for row in rows], float) for column in range(3))
    return Detections(xyxy.reshape(-1, 4), score, ood, np.array([(*row, "car")[3] for row in rows], str))


def observe(scene, seconds, *rows, camera="front", size=(WIDTH, HEIGHT)):
    image = np.broadcast_to(np.uint8(0), (*size[::-1], 3))
    return scene.see(Frame(image, camera, round(seconds * 1e9), camera), boxes(*rows), min_score=0.4)
