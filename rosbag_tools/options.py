"""Dataclass fields from which command-line arguments and ROS parameters are made."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any


def setting(default: Any, description: str, choices: Sequence[str] = (), kind: type = str) -> Any:
    return field(default=default, metadata={"help": description, "choices": choices, "type": kind})
