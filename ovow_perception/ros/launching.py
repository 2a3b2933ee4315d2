"""A launch description for a node whose parameters are a dataclass of options."""

import sys
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from ovow_bags.errors import not_one_of


def node_launch(
    launch_file: str, executable: str, options: Any, config: str, others: Collection[str] = ()
) -> LaunchDescription:
    """Each option is an argument. One that is given wins over `params_file`, which defaults to `config`.

    `others` names the arguments of the launch file's other nodes.
    """
    parameters = {option.name: option.metadata["help"] for option in fields(options)}
    parameters["use_sim_time"] = "true to follow /clock"
    default_file = str(Path(launch_file).parents[1] / "config" / config)
    arguments = [
        *(
            DeclareLaunchArgument(name, default_value="", description=text)
            for name, text in parameters.items()
        ),
        DeclareLaunchArgument(
            "params_file", default_value=default_file, description="a YAML file of parameters"
        ),
        DeclareLaunchArgument(
            "namespace", default_value="", description="of the node and its relative topics"
        ),
    ]

    def start(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        if any(Path(word).name == Path(launch_file).name for word in sys.argv):
            # No including file can own a stray argument, so it is a misspelling.
            known = [*(argument.name for argument in arguments), *others]
            for name in (word.partition(":=")[0] for word in context.argv):
                if name not in known and not name.startswith("launch-prefix"):
                    raise not_one_of("argument", name, dict.fromkeys(known))
        file = Path(given["params_file"]).expanduser()
        if not file.is_file():  # launch_ros would only warn, and run on the defaults
            raise FileNotFoundError(f"params_file {file} is not a file")
        values = {name: LaunchConfiguration(name) for name in parameters if given[name]}
        return [
            Node(
                package="ovow",
                executable=executable,
                namespace=given["namespace"] or None,
                parameters=[str(file), *([values] if values else [])],
                output="screen",
            )
        ]

    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
