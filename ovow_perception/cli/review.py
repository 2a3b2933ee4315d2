"""Name the groups that `ovow discover` found, in a browser, and learn them."""

import argparse
import os
from pathlib import Path

from ..options import THRESHOLDS, Options
from .arguments import add_detector_options, detector_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the --out of `ovow discover`")
    parser.add_argument(
        "--port", type=int, default=8642, metavar="N", help="on loopback; 0 takes a free one (default: 8642)"
    )
    of_the_folder = "classes", "backbone", "method", "detail", "restore", *THRESHOLDS, "hide_names"
    add_detector_options(parser, without=of_the_folder)


def run(args: argparse.Namespace) -> int:
    from ..discovery.folder import Folder
    from ..discovery.grouping import regroup
    from ..discovery.review.server import HOST, listen

    folder, options = Folder(args.folder), detector_options(args)
    Options.of(**options)  # fails now, and not when Learn is pressed
    server = listen(folder, args.port, **options)
    regroup(folder)  # what an unfinished `ovow discover` has gathered
    print(f"Open http://{HOST}:{server.effective_port}/", flush=True)
    print("Each decision is saved at once. Ctrl-C ends the server.", flush=True)
    server.run()
    os._exit(0)  # finalising Python would abort a thread that is learning
