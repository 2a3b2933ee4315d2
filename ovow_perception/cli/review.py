"""Name the groups that `ovow discover` found, in a browser, and learn them."""

import argparse
import os
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the --out of `ovow discover`")
    parser.add_argument(
        "--port", type=int, default=8642, metavar="N", help="on loopback; 0 takes a free one (default: 8642)"
    )


def run(args: argparse.Namespace) -> int:
    from ..discovery.folder import Folder
    from ..discovery.review.server import HOST, listen

    server = listen(Folder(args.folder), args.port)
    print(f"Open http://{HOST}:{server.effective_port}/", flush=True)
    print("Each decision is saved at once. Ctrl-C ends the server.", flush=True)
    server.run()
    os._exit(0)  # finalising Python would abort a thread that is learning
