"""Talking to a running node, for the tests and the benchmarks."""

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage

from ovow_perception.ros.client import spin_until


def jpeg_image(data: bytes) -> CompressedImage:
    image = CompressedImage(format="jpeg")
    image.data.frombytes(data)
    return image


def ros_arguments(*parameters: str) -> list[str]:
    return ["--ros-args", *(word for parameter in parameters for word in ("-p", parameter))]


def call(node, kind, service, request, timeout=120):
    """The response. It is asked for again if it does not come: DDS loses one that it has no route for yet."""
    client = node.create_client(kind, service)
    asked = []  # a slow service may yet answer an earlier request
    try:
        for _ in range(4):
            if spin_until(node, client.service_is_ready, timeout / 4):
                asked.append(client.call_async(request))
                if spin_until(node, lambda: any(future.done() for future in asked), timeout / 4):
                    return next(future for future in asked if future.done()).result()
        raise TimeoutError(f"{service} does not answer")
    finally:
        node.destroy_client(client)


def parameter_change(**values) -> SetParametersAtomically.Request:
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
    return SetParametersAtomically.Request(parameters=parameters)
