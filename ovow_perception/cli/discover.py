"""Gather the unknown objects of bags, videos and folders into groups, for `ovow review`."""

import argparse
import shlex
import sys
from functools import partial
from pathlib import Path

from ovow_bags.errors import OvowError
from ..options import THRESHOLDS
from .arguments import add_detector_options, add_ray, detector_options
from .inputs import add_inputs, open_inputs

SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the review folder, new or to be added to"
    )
    parser.add_argument(
        "--rate", type=float, default=4, metavar="HZ", help="most frames a second of each camera (default: 4)"
    )
    parser.add_argument(
        "--min-score",
        type=float,
        help="lowest confidence gathered (default: 0.15 in tracks, 0.4 in lone frames)",
    )
    add_ray(parser)
    add_detector_options(parser, without=THRESHOLDS)


def run(args: argparse.Namespace) -> int:
    from ..discovery.extraction import ExtractionOptions
    from ..discovery.gathering import gather, open_for, pending
    from ..fleet import open_detector

    if not 0.001 <= args.rate <= 1000:
        raise OvowError(f"--rate must be from 0.001 to 1000 frames a second, not {args.rate:g}")
    sources, scene = open_inputs(args, [args.out])
    folder, detector = open_for(args.out, partial(open_detector, args.ray), **detector_options(args))
    print(f"{detector.backbone.weights} with {detector.runtime.description}", file=sys.stderr)
    options = ExtractionOptions(args.rate, args.min_score, scene.options, scene.masks)
    taken = gather(folder, detector, pending(folder, sources), options)

    counts = folder.counts()
    print(
        f"{taken.frames} new frames had {taken.objects} unknown objects. {args.out} holds "
        f"{counts['objects']} in {counts['groups']} groups, {counts['open']} of them open."
    )
    for group in folder.groups(limit=SHOWN, state="open"):
        print(f"{group.objects:7}  {', '.join(word.name for word in group.suggestions)}")
    if counts["groups"]:
        print(f"Name them with: ovow review {shlex.quote(str(args.out))}")
    if taken.blind:
        print(f"{taken.blind} frames are blind: nothing can be seen in them", file=sys.stderr)
    if taken.unreadable:
        print(f"{taken.unreadable} could not be read", file=sys.stderr)
    return 1 if taken.unreadable else 0
