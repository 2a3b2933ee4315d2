"""A dataclass of options as ROS parameters."""

from collections.abc import Collection
from dataclasses import Field, fields, replace
from difflib import get_close_matches
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from ovow_bags.errors import OvowError, not_one_of
from .parameter_files import check_reach

NEAR_MISS = 0.8
"""From this likeness up, a name is a slip of the pen and no other node's parameter."""
OF_VEHICLES = ("mass", "weight", "laser_frame", "map_frame")
"""Common parameters of other nodes that are that alike."""
FROM_OVERRIDES: dict[str, Any] = {"automatically_declare_parameters_from_overrides": True}
"""For a node that `declare` is given, since rclpy would drop a misspelt parameter in silence."""
T = TypeVar("T")


def declare(node: Node, options: type[T], live: Collection[str] = ()) -> T:
    """Declare a parameter for each field of `options`, read-only unless `live`, and build it from them.

    ROS types a value by how it is written, so `0` is an integer and `[a, b]` an array. Each is brought to its
    option's type. The empty string stands for the default.
    """
    known = {option.name: option for option in fields(options)}  # type: ignore[arg-type]
    given = node.get_parameters_by_prefix("").keys() - {"use_sim_time", "start_type_description_service"}
    check_reach(node, given)
    foreign = sorted(given - known.keys())
    for name in foreign:
        alike = [own for own in (*known, "use_sim_time") if abs(len(own) - len(name)) <= 2]
        if name not in OF_VEHICLES and get_close_matches(name.lower(), alike, cutoff=NEAR_MISS):
            raise not_one_of("parameter", name, [*known, "use_sim_time"])
    if foreign:
        node.get_logger().info(f"parameters left to other nodes: {', '.join(foreign)}")
    values = {}
    for name, option in known.items():
        if name in given:
            node.undeclare_parameter(name)
        descriptor = ParameterDescriptor(
            description=option.metadata["help"], read_only=name not in live, dynamic_typing=True
        )
        value = node.declare_parameter(
            name, "" if option.default is None else option.default, descriptor
        ).value
        values[name] = _typed(option, value)
    return options(**values)


def changed(options: T, parameters: list[Parameter]) -> T:
    """A checked copy of `options` with those parameters' new values."""
    known = {option.name: option for option in fields(options)}  # type: ignore[arg-type]
    values = {}
    for parameter in parameters:
        if parameter.name in known:
            if parameter.value is None:  # rclpy would undeclare it for good
                raise OvowError(f"{parameter.name} cannot be unset: the empty string stands for its default")
            values[parameter.name] = _typed(known[parameter.name], parameter.value)
    return replace(options, **values)  # type: ignore[type-var]


def _typed(option: Field[Any], value: Any) -> Any:
    if value in ("", None):
        return option.default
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
