"""Time each stage on this machine, beside a tuned peer and the network's own library."""

import argparse
from pathlib import Path

from ovow_bags.errors import OvowError
from .arguments import add_detector_options, detector_options, frame_size


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, help="images to time on (default: a drawn scene)")
    parser.add_argument("--size", default="1600x900", help="of the drawn scene (default: 1600x900)")
    parser.add_argument("--rounds", type=int, default=10, help="frames to time (default: 10)")
    parser.add_argument("--cameras", type=int, default=1, help="also time this many frames in one call")
    parser.add_argument("--no-peer", action="store_true", help="time ovow alone")
    add_detector_options(parser)


def run(args: argparse.Namespace) -> int:
    from ..deploy import speed
    from ..deploy.peers import peers_of
    from ..detector import Detector
    from ..frames.sources import image_files, read_image
    from ..runtimes.self_check import scene

    if args.rounds < 1:
        raise OvowError("--rounds must be at least 1")
    if not 1 <= args.cameras <= 64:
        raise OvowError("--cameras must be from 1 to 64")
    if args.folder:
        images = [read_image(path) for path in image_files(args.folder)[: min(args.rounds, 50)]]
        if not images:
            raise OvowError(f"{args.folder} holds no images")
    else:
        images = [scene(*frame_size(args.size))]
    detector = Detector(**detector_options(args))
    peers = {} if args.no_peer else peers_of(detector)
    times = speed.measure(detector, peers, images, args.rounds, args.cameras)
    print(
        f"{detector.describe()}\n{images[0].shape[1]}x{images[0].shape[0]}, median of {args.rounds} frames\n"
    )
    if detector.ground and peers:
        print("The network's own library looks once. --detail fast compares like with like.\n")
    print(*speed.table(times, list(peers), args.cameras), sep="\n")
    return 0
