"""A dataclass of options as ROS parameters."""

from dataclasses import Field, fields
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from ..errors import OvowError, not_one_of

T = TypeVar("T")


def declare(node: Node, options: type[T]) -> T:
    """Declare a read-only parameter for each field of `options`, and build it from their values.

    ROS types a value by how it is written, so `0` is an integer and `[a, b]` an array. Each is brought to its
    option's type. The empty string stands for the default.
    """
    known = {option.name: option for option in fields(options)}  # type: ignore[arg-type]
    # rclpy drops what is not declared in silence, and has no public list of it.
    for name in node._parameter_overrides:
        if name not in known and not node.has_parameter(name) and not name.startswith("qos_overrides."):
            raise not_one_of("parameter", name, known)
    values = {}
    for name, option in known.items():
        descriptor = ParameterDescriptor(
            description=option.metadata["help"], read_only=True, dynamic_typing=True
        )
        value = node.declare_parameter(
            name, "" if option.default is None else option.default, descriptor
        ).value
        if value not in ("", None):
            values[name] = _typed(option, value)
    return options(**values)


def _typed(option: Field[Any], value: Any) -> Any:
    kind = option.metadata["type"]
    if isinstance(value, str | int | float):
        if kind is bool and isinstance(value, bool):
            return value
        if kind is not bool and not isinstance(value, bool):
            try:
                return kind(str(value))
            except ValueError:
                pass
    elif "Sequence" in str(option.type):
        return [str(item) for item in value]
    wanted = {float: "a number", int: "a whole number", bool: "true or false"}.get(kind, "text")
    raise OvowError(f"{option.name} must be {wanted}, not {value!r}")
