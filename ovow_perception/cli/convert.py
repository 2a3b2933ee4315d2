"""Turn nuScenes or nuImages into ROS 2 bags with 2D ground truth."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from ovow_bags.recipe import Recipe

from .arguments import add_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=str.lower, choices=["nuscenes", "nuimages"])
    parser.add_argument(
        "root", type=Path, metavar="ROOT", help="the folder that holds samples/ and the tables"
    )
    add_output(parser, "gets one bag for each scene; a rerun continues where the last one stopped")
    for option in fields(Recipe):
        reading: dict[str, Any] = {"action": "store_true"} if option.type is bool else {"type": option.type}
        parser.add_argument(
            f"--{option.name}", default=option.default, help=option.metadata["help"], **reading
        )


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ovow_bags.convert import Conversion

    recipe = Recipe(**{option.name: getattr(args, option.name) for option in fields(Recipe)})
    with tqdm(unit="frame", disable=None, leave=False) as bar:
        conversion = Conversion(args.root, recipe, args.dataset, say=bar.write, advance=bar.update)
        bar.reset(conversion.total)
        conversion.write(args.out, args.overwrite)
    print(conversion.summary())
    return 1 if conversion.damaged else 0
