"""The demo's camera: publishes image files, each when the one before has its detections."""

import sys
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from ovow_bags.errors import FrameError
from ..frames.sources import image_files, read_image
from .client import raw_image, spin_until
from .health import blind_frames
from .running import run


def photographs(source: str | None) -> list[Path]:
    """The images in a folder, or one image; by default, some that scikit-image ships."""
    if source is None:
        from skimage import data

        return [Path(data.data_dir, name) for name in ("astronaut.png", "chelsea.png", "motorcycle_left.png")]
    path = Path(source).expanduser()
    return [path] if path.is_file() else image_files(path)


def publish(files: list[Path]) -> None:
    node = rclpy.create_node("demo_camera")
    answers: list[Detection2DArray] = []
    node.create_subscription(Detection2DArray, "detections", answers.append, 10)
    blind: list[tuple[str, int]] = []
    node.create_subscription(
        DiagnosticArray, "/diagnostics", lambda said: blind.extend(blind_frames(said)), 10
    )
    publisher = node.create_publisher(Image, "image_raw", 1)
    spin_until(node, publisher.get_subscription_count)
    for file in files:
        try:
            rgb = read_image(file)
        except FrameError as error:
            print(f"skipped: {error}", file=sys.stderr)
            continue
        image = raw_image(rgb)
        now = node.get_clock().now()
        image.header = Header(stamp=now.to_msg(), frame_id=file.name)
        answers.clear()
        publisher.publish(image)
        sent = publisher.topic_name, now.nanoseconds
        spin_until(node, lambda: answers or sent in blind)  # noqa: B023
        if not answers:
            print(f"{file.name}\n  blind: nothing can be seen", flush=True)


if __name__ == "__main__":
    sys.exit(run(lambda: publish(photographs(sys.argv[1] if sys.argv[1:] else None))))
