"""Time each stage on this machine, beside the network's own library."""

import argparse
import re
from pathlib import Path

from ..errors import OvowError
from .arguments import add_detector_options, detector_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, help="images to time on (default: seeded noise)")
    parser.add_argument("--size", default="1600x900", help="of the noise frame (default: 1600x900)")
    parser.add_argument("--rounds", type=int, default=10, help="frames to time (default: 10)")
    parser.add_argument("--no-peer", action="store_true", help="time ovow alone")
    add_detector_options(parser)


def run(args: argparse.Namespace) -> int:
    import numpy as np

    from .. import speed
    from ..detector import Detector
    from ..frames.sources import image_files, read_image

    if args.rounds < 1:
        raise OvowError("--rounds must be at least 1")
    if args.folder:
        images = [read_image(path) for path in image_files(args.folder)[: min(args.rounds, 50)]]
        if not images:
            raise OvowError(f"{args.folder} holds no images")
    elif size := re.fullmatch(r"([1-9]\d{0,3})\s*[x*]\s*([1-9]\d{0,3})", args.size.strip().lower()):
        images = [np.random.default_rng(0).integers(0, 256, (int(size[2]), int(size[1]), 3), np.uint8)]
    else:
        raise OvowError(f"--size must be WIDTHxHEIGHT, each below 10000, not {args.size!r}")
    detector = Detector(**detector_options(args))
    peers = {} if args.no_peer else speed.peer(detector)
    times = speed.measure(detector, peers, images, args.rounds)
    print(
        f"{detector.describe()}\n{images[0].shape[1]}x{images[0].shape[0]}, median of {args.rounds} frames\n"
    )
    for stage in speed.STAGES:
        print(f"  {stage:<26}{times[stage]:9.1f} ms")
    for name in "ovow", *peers:
        ratio = f"   ovow is {times[name] / times['ovow']:.1f}x as fast" if name in peers else ""
        print(f"{name:<28}{times[name]:9.1f} ms {1e3 / times[name]:7.2f} frames/s{ratio}")
    return 0
