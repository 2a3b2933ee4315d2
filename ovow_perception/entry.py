"""The installed executables.

colcon installs them for the system's Python, which lacks ovow's dependencies. So they restart themselves in
the .venv of the checkout that they were built from, and no other node's environment changes.
"""

import os
import sys
from functools import partial
from importlib import import_module, metadata
from pathlib import Path


def _run(module: str) -> int:
    checkout = _checkout()
    if checkout and Path(sys.prefix).resolve() != (checkout / ".venv").resolve():
        python = checkout / ".venv" / "bin" / "python"
        if python.exists():
            os.execv(python, [str(python), *sys.argv])
    try:
        return import_module(f".{module}", __package__).main()
    except KeyboardInterrupt:  # while still importing
        return 130
    except ModuleNotFoundError as error:
        remedy = (
            f"run `make install` in {checkout or 'the ovow checkout'}, with your ROS sourced if you have one"
        )
        print(f"{Path(sys.argv[0]).name}: {error}: {remedy}", file=sys.stderr)
        return 2


def _checkout() -> Path | None:
    """The source folder, which setup.py records in a colcon build only."""
    for url in metadata.metadata("ovow").get_all("Project-URL") or ():
        if url.startswith("Checkout, "):
            return Path(url.removeprefix("Checkout, "))
    return None


ovow, detector_node = partial(_run, "cli.main"), partial(_run, "ros.detector_node")
converter_node, replay_node = partial(_run, "ros.converter_node"), partial(_run, "ros.replay_node")
