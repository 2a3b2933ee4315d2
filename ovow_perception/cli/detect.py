"""Find known and unknown objects in images, folders and videos."""

import argparse
import sys
from pathlib import Path

from ..errors import FrameError, OvowError
from .arguments import add_detector_options, add_output, detector_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="an image, a video or a folder")
    add_output(parser, "folder for detections.jsonl and pictures/")
    parser.add_argument("--no-pictures", action="store_true", help="write only detections.jsonl")
    add_detector_options(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..detector import Detector
    from ..frames.results import ResultFolder
    from ..frames.sources import find_sources

    results = ResultFolder(args.out, pictures=not args.no_pictures, overwrite=args.overwrite)
    if any(path.resolve().is_relative_to(results.pictures.resolve()) for path in args.inputs):
        raise OvowError(f"an input lies in {results.pictures}, which this run writes: choose another --out")
    sources = find_sources(args.inputs, skip=results.pictures)
    detector = Detector(**detector_options(args))
    print(detector.describe(), file=sys.stderr)
    done = skipped = known = unknown = 0
    frames = (frame for source in sources for frame in source)
    with results:
        for frame in tqdm(frames, total=sum(map(len, sources)), unit="frame", disable=None):
            if isinstance(frame, FrameError):
                tqdm.write(f"skipped {frame}", file=sys.stderr)
                skipped += 1
                continue
            found = detector(frame.image)
            results.add(frame, found)
            done += 1
            known += (~found.is_unknown).sum()
            unknown += found.is_unknown.sum()
    print(f"{done} frames, {known} known and {unknown} unknown objects: {results.lines}")
    if skipped:
        print(f"{skipped} could not be read", file=sys.stderr)
    return 1 if skipped else 0
