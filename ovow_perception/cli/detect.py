"""Find known and unknown objects in images, folders, videos and bags."""

import argparse
import sys
from contextlib import closing
from itertools import groupby
from pathlib import Path

from ovow_bags.recipe import STORAGES, names

from ..errors import FrameError, OvowError
from ..scene.settings import SceneOptions
from .arguments import add_detector_options, add_fields, add_output, detector_options, read_fields


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="an image, a video, a bag or a folder"
    )
    add_output(parser, "folder for detections.jsonl and pictures/")
    parser.add_argument("--no-pictures", action="store_true", help="write only detections.jsonl")
    parser.add_argument("--topics", type=names, default=[], help="the cameras to read in bags (default: all)")
    parser.add_argument(
        "--bag",
        nargs="?",
        const=STORAGES[0],
        choices=STORAGES,
        type=str.lower,
        help="also write each bag's detections as a bag, in detection_bags/",
    )
    add_fields(parser, SceneOptions)
    add_detector_options(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..detector import Detector
    from ..frames.results import ResultFolder
    from ..frames.sources import BagFile, find_sources
    from ..frames.stream import through
    from ..scene.masks import read_masks
    from ..scene.recording import Recording, cameras_of

    results = ResultFolder(args.out, pictures=not args.no_pictures, overwrite=args.overwrite)
    for folder in results.folders:
        if any(path.resolve().is_relative_to(folder.resolve()) for path in args.inputs):
            raise OvowError(f"an input lies in {folder}, which this run writes: choose another --out")
    sources = find_sources(args.inputs, results.folders, args.topics)
    if args.bag and not any(isinstance(source, BagFile) for source in sources):
        raise OvowError("--bag needs a bag among the inputs")
    options = read_fields(args, SceneOptions)
    masks = read_masks(options.masks, sorted({camera for source in sources for camera in cameras_of(source)}))
    detector = Detector(**detector_options(args))
    print(detector.describe(), file=sys.stderr)
    done = skipped = blind = known = unknown = 0
    with (
        results,
        tqdm(total=sum(map(len, sources)), unit="frame", disable=None) as bar,
        closing(through(detector.begin, sources, detector.runtime.batch_size)) as stream,
    ):
        for source, items in groupby(stream, lambda item: item[0]):
            rig, told, placed = Recording(source, options, masks), {""}, set[str]()
            with results.bag(source, args.bag) as bag:
                for _, begun in items:
                    bar.update()
                    if isinstance(begun, FrameError):
                        tqdm.write(f"skipped {begun}", file=sys.stderr)
                        skipped += 1
                        continue
                    frame, finish = begun
                    boxes = finish(rig.lowest_score(detector.min_score))
                    seen = rig.see(frame, boxes, detector.min_score)
                    if seen.problem not in told:
                        told.add(seen.problem)
                        tqdm.write(
                            f"{frame.source}: some frames get no positions: {seen.problem}", sys.stderr
                        )
                    results.add(frame, found := seen.found)
                    if bag:
                        bag.add(frame, seen, options.base_frame)
                    placed.update(seen.objects.cameras if seen.objects else ())
                    done, blind = done + 1, blind + bool(found.blind)
                    known += (~found.is_unknown).sum()
                    unknown += found.is_unknown.sum()
            if placed and (missing := ", ".join(sorted({*cameras_of(source)} - placed))):
                tqdm.write(f"{frame.source}: the 3D objects lack all that {missing} saw", sys.stderr)
    print(f"{done} frames, {known} known and {unknown} unknown objects: {results.lines}")
    if blind:
        print(f"{blind} frames are blind: nothing can be seen in them", file=sys.stderr)
    if skipped:
        print(f"{skipped} could not be read", file=sys.stderr)
    return 1 if skipped else 0
