"""ROS passes over a section of a parameter file that names no running node, so these look for slips."""

import sys
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from rclpy.node import Node

from ovow_bags.errors import OvowError, not_one_of

KEY = "ros__parameters"


def read_all(refused: bool = False) -> dict[str, dict[str, set[str]]]:
    """For each file on the command line, the parameter names in each node's section.

    ROS's own reader judges the syntax. If that has `refused` it, this one says why.
    """
    found = {}
    for file in (word for flag, word in pairwise(sys.argv) if flag == "--params-file"):
        if not Path(file).is_file():  # a pipe can be read only once
            continue
        try:
            with Path(file).open("rb") as stream:
                documents = list(yaml.load_all(stream, yaml.BaseLoader))
        except (yaml.YAMLError, RecursionError) as error:
            if refused:
                raise OvowError(f"{file} is not valid YAML: {error}") from None
            continue
        found[file] = {name: keys for content in documents for name, keys in _sections(content, "", file)}
    return found


def _sections(content: Any, name: str, file: str) -> Iterator[tuple[str, set[str]]]:
    for key, value in content.items() if isinstance(content, dict) else ():
        if key == KEY:
            yield name, set(value)
        elif get_close_matches(key.lower(), [KEY], cutoff=0.75) and KEY not in value:
            raise not_one_of(f"key in {file}:", key, [KEY])
        elif isinstance(value, dict):
            yield from _sections(value, f"{name}/{key.lstrip('/')}", file)
        else:
            raise OvowError(f"{file}: {key} must stand under a node's name and then `{KEY}:`")


def check_reach(node: Node, given: set[str]) -> None:
    """Another node's section is no fault, so only a near miss of this one's name is an error."""
    own = node.get_name()
    for file, sections in read_all().items():
        names = [section.rpartition("/")[2] for section in sections]
        if own == Path(sys.argv[0]).name and own not in names:  # a renamed node may have siblings
            for name in names:
                if not name.startswith(own) and get_close_matches(name.lower(), [own], cutoff=0.85):
                    raise not_one_of(f"node in {file}:", name, [own])
        if not any(keys & {*given, "use_sim_time"} for keys in sections.values()):
            node.get_logger().warning(
                f"{file} sets nothing for {node.get_fully_qualified_name()}: "
                f"a section `/**/{own}:` would, in any namespace"
            )
