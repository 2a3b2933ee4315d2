"""The `ovow` command."""

import io
import logging
import sys
from collections.abc import Sequence
from importlib import import_module

from ovow_bags.errors import OvowError
from .parser import Parser

# Each is a module with add_arguments(parser) and run(args) -> exit status. Its docstring is its help, and it
# imports anything heavy inside run().
COMMANDS = (
    "detect",
    "convert",
    "replay",
    "learn",
    "fit",
    "evaluate",
    "benchmark",
    "robustness",
    "discover",
    "review",
    "prepare",
    "export",
    "speed",
    "doctor",
)


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="ovow", description="Open-world object detection for ROS 2.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f".{name}", __package__)
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name must not end a run on an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ovow_perception").setLevel(logging.INFO)
    try:
        return args.run(args)
    except (OvowError, OSError) as error:
        print(f"ovow {args.command}: {error}", file=sys.stderr)
        return 2
    except MemoryError as error:
        print(f"ovow {args.command}: out of memory. {error}".strip(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
