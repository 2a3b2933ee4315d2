"""Fill a folder from which everything starts without a network."""

import argparse
import shlex
from pathlib import Path

from ..options import THRESHOLDS
from .arguments import add_detector_options, add_output, detector_options, frame_size


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "gets prepared/, with the weights, the embedded text and the exported network")
    parser.add_argument("--size", default="1600x900", help="of the cameras' frames (default: 1600x900)")
    add_detector_options(parser, without=THRESHOLDS)


def run(args: argparse.Namespace) -> int:
    from ..core.prepared import VARIABLE
    from ..deploy.prepare import prepare

    detector = prepare(detector_options(args), frame_size(args.size), args.out, args.overwrite)
    print(f"Prepared {detector.describe()}")
    if Path(weights := detector.backbone.weights).expanduser().exists():
        print(f"The weights in {weights} are not in it: copy them too, and name them with --weights")
    print(f"Copy {args.out} anywhere, and name it: export {VARIABLE}={shlex.quote(str(args.out.absolute()))}")
    return 0
