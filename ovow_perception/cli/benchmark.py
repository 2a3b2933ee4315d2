"""Run every task of an open-world benchmark, or LVIS zero-shot."""

import argparse
import sys
from pathlib import Path

from ovow_bags.errors import OvowError, not_one_of
from ovow_bags.files import refuse_existing
from .arguments import add_box_style, add_detector_options, add_output, add_ray, detector_options
from .data_arguments import named_scenes, seed_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", type=str.lower, metavar="NAME", help="nu-owodb, m-owodb, s-owodb or lvis")
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="a nuImages, nuScenes or COCO root, or LVIS's file"
    )
    add_output(parser, "folder for metrics.json, table.txt and each task's class sets")
    parser.add_argument(
        "--scenes",
        default="",
        metavar="NAMES",
        help="learn on half of these scenes and score the others, both ways (default: train and val)",
    )
    parser.add_argument("--version", help="such as v1.0-mini, if the root holds several")
    parser.add_argument(
        "--voc",
        type=Path,
        nargs="+",
        default=[],
        metavar="DIR",
        help="for m-owodb in full: VOC2007, then VOC2012",
    )
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same class sets")
    add_box_style(parser)
    add_ray(parser)
    add_detector_options(parser, without=("classes", "hide_names", "detail"))
    parser.add_argument(
        "--detail",
        default="fast",
        help="standard or far add the ground network, which saw COCO's labels (default: fast)",
    )


def run(args: argparse.Namespace) -> int:
    from ovow_bags.tasks import benchmark_names, load_tasks
    from ..data import open_data
    from ..evaluation.protocols import folds
    from ..evaluation.results import write_results
    from ..fleet import open_detector
    from ..openworld.classes import class_file

    if args.name not in (names := [*benchmark_names(), "lvis"]):
        raise not_one_of("benchmark", args.name, names)
    if args.voc and (args.name != "m-owodb" or args.scenes):
        raise OvowError("--voc belongs to m-owodb, without --scenes")
    for name in "metrics.json", "table.txt", "class_sets":
        refuse_existing(args.out / name, args.overwrite)
    scenes, seed = named_scenes(args), seed_of(args)
    if args.name == "lvis":
        dataset = open_data(args.data, scenes=scenes, default_split="minival")
    else:
        if scenes:
            chosen = folds.both_ways(args.data, scenes, args.version)
        else:
            chosen = [folds.official(args.data, args.version, args.voc)]
        sequence = load_tasks(args.name)
        for fold in chosen:
            fold.check(sequence)
    args.out.mkdir(parents=True, exist_ok=True)

    from ..evaluation.protocols import table, tasks

    detector = open_detector(args.ray, **detector_options(args))
    for stale in args.out.glob(f"class_sets/fold*-task*{class_file.SUFFIX}"):  # only under --overwrite
        stale.unlink()
    if args.name == "lvis":
        rows = [tasks.run_lvis(detector, dataset)]
        text = table.lvis_table(rows[0])
    else:
        rows = []
        for index, fold in enumerate(chosen, 1):
            for row, classes in tasks.run_tasks(detector, sequence, fold, seed, args.box_style):
                print(f"scored task {row['task']}, {fold.name}: {row['method']}", file=sys.stderr)
                rows.append(row)
                if row["method"] in ("full", "best, strict", "best, open"):
                    name = f"fold{index}-task{row['task']}-{row['method'].replace(', ', '-')}"
                    class_file.write(classes, args.out / "class_sets" / f"{name}{class_file.SUFFIX}")
        text = table.task_tables(rows)
    network = f"{detector.backbone.weights} with {detector.runtime.description}"
    metrics = {"benchmark": args.name, "data": str(args.data), "network": network, "seed": seed, "rows": rows}
    write_results(args.out, {"metrics.json": metrics, "table.txt": text + "\n"})
    print(text)
    return 0
