"""Write the network as ONNX and, on a GPU, build its TensorRT engine."""

import argparse

from ..options import THRESHOLDS, Options
from .arguments import add_detector_options, add_output, detector_options, frame_size


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "folder for the ONNX files and the engine")
    parser.add_argument("--size", default="1600x900", help="of the cameras' frames (default: 1600x900)")
    parser.add_argument("--onnx-only", action="store_true", help="build no engine, even on a GPU")
    add_detector_options(parser, without=["runtime", "method", *THRESHOLDS, "hide_names"])


def run(args: argparse.Namespace) -> int:
    from ..deploy.export import export

    options = Options(**detector_options(args))
    for line in export(options, frame_size(args.size), args.out, args.overwrite, args.onnx_only):
        print(line, flush=True)
    return 0
