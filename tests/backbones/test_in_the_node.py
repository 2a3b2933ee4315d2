"""A backbone whose network sees the prompts, in the real node, while its classes change."""

import os

import numpy as np
import pytest
from skimage import data as photos

from ovow_perception import Detector

rclpy = pytest.importorskip("rclpy")


@pytest.fixture
def probe():
    from ovow_perception.ros.isolation import private_domain

    with private_domain():
        rclpy.init(args=[], signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
        yield rclpy.create_node(f"backbone_probe_{os.getpid()}")
        rclpy.shutdown()


def test_new_classes_reach_the_neck(options, probe):
    import node_client
    from rcl_interfaces.srv import SetParametersAtomically
    from sensor_msgs.msg import Image
    from vision_msgs.msg import Detection2DArray

    from ovow_perception.messages import from_message
    from ovow_perception.ros import client

    chosen, image, answers = options("yolo-world") | {"min_score": 0.0}, photos.chelsea(), []
    expected = Detector("bus,deer", **chosen)(image)
    given = chosen | {"classes": "bus", "no_tracks": "true", "max_latency": 1e12}
    with client.started(
        client.DETECTOR_NODE, *node_client.ros_arguments(*(f"{k}:={v}" for k, v in given.items()))
    ):
        probe.create_subscription(Detection2DArray, "/detections", answers.append, 10)
        camera = probe.create_publisher(Image, "/image_raw", 10)
        assert client.spin_until(
            probe, lambda: camera.get_subscription_count() and probe.count_publishers("/detections"), 120
        )
        service, change = (
            "/detector_node/set_parameters_atomically",
            node_client.parameter_change(classes="bus,deer"),
        )
        assert node_client.call(probe, SetParametersAtomically, service, change).result.successful
        camera.publish(client.raw_image(image))
        assert client.spin_until(probe, lambda: answers, 120)
    np.testing.assert_allclose(from_message(answers[0]).score, expected.score, atol=1e-4)
