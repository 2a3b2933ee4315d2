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
        if not Path(given["params_file"]).is_file():  # launch_ros would only warn, and run on the defaults
            raise FileNotFoundError(f"params_file {given['params_file']} is not a file")
        names = [name for name in parameters if given[name]]
        if any(Path(word).name == Path(launch_file).name for word in sys.argv):
            # No including file can own a stray argument, so it is a misspelling, which the node will name.
            typed = {word.partition(":=")[0] for word in context.argv if not word.startswith("launch-prefix")}
            names += typed - {*others, *(argument.name for argument in arguments)}
        values = {name: LaunchConfiguration(name) for name in names}
        return [
            Node(
                package="ovow",
                executable=executable,
                namespace=given["namespace"] or None,
                parameters=[given["params_file"], *([values] if values else [])],
                output="screen",
            )
        ]

    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
