"""Turn nuScenes or nuImages into ROS 2 bags with 2D ground truth."""

import argparse
from pathlib import Path

from ovow_bags.recipe import Recipe
from .arguments import add_fields, add_output, read_fields


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=str.lower, choices=["nuscenes", "nuimages"])
    parser.add_argument(
        "root", type=Path, metavar="ROOT", help="the folder that holds samples/ and the tables"
    )
    add_output(parser, "gets one bag for each scene; a rerun continues where the last one stopped")
    add_fields(parser, Recipe)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ovow_bags.convert import Conversion

    recipe = read_fields(args, Recipe)
    with tqdm(unit="frame", disable=None, leave=False) as bar:
        conversion = Conversion(args.root, recipe, args.dataset, say=bar.write, advance=bar.update)
        bar.reset(conversion.total)
        conversion.write(args.out, args.overwrite)
    print(conversion.summary())
    return 1 if conversion.damaged else 0
