"""Each backbone beside its own library, from the same file and the same frame."""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from skimage import data as photos

from ovow_perception.backbones import open_backbone, present_weights
from ovow_perception.backbones.text_cache import embed
from ovow_perception.runtimes import openvino
from ovow_perception.runtimes.torch import TorchRuntime

FRAMES = {
    "square": photos.astronaut(),
    "wide": cv2.resize(photos.coffee(), (1600, 900)),
    "tall": np.ascontiguousarray(photos.chelsea()[:, 90:283]),
}
PROMPTS = ["car", "object", "person", "traffic cone"]
EXACT = (0.05, 0.001)  # pixels and score
OWLV2_RESIZED = (3, 0.02)  # its library resizes in floats, and ovow in bytes


def owlv2(backbone):
    processor = transformers.AutoProcessor.from_pretrained(backbone.folder)
    model = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(backbone.folder)

    def predict(image):
        outputs = model(**processor(text=[PROMPTS], images=Image.fromarray(image), return_tensors="pt"))
        [found] = processor.post_process_grounded_object_detection(outputs, -1, [image.shape[:2]])
        best = outputs.objectness_logits[0].topk(500).indices
        return found["boxes"][best], outputs.logits[0, best].sigmoid()

    return predict


def grounding_dino(backbone):
    # ovow computes these positions itself, and gives the same result with either release.
    pytest.importorskip("transformers", minversion="5.27")  # 5.20, the last for Python 3.10, has them wrong
    # Resizing by Pillow, as its makers do. One grey level can make two near-equal proposals swap queries.
    processor = transformers.AutoProcessor.from_pretrained(backbone.folder, backend="pil")
    model = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(backbone.folder)

    def predict(image):
        # In another order than ovow's, which must not matter.
        inputs = processor(text=[PROMPTS[::-1]], images=Image.fromarray(image), return_tensors="pt")
        outputs = model(**inputs)
        [found] = processor.post_process_grounded_object_detection(outputs, None, -1, 1, [image.shape[:2]])
        stops = [0, *np.flatnonzero(inputs.input_ids[0] == 1012)]
        scores = [outputs.logits[0, :, start + 1 : stop].amax(1) for start, stop in pairwise(stops)]
        return found["boxes"], torch.stack(scores[::-1], 1).sigmoid()

    return predict


def yolo_world(backbone):
    from ovow_perception.backbones.ultralytics import ultralytics

    clip = transformers.CLIPModel.from_pretrained(backbone.text_folder)
    tokens = transformers.CLIPTokenizer.from_pretrained(backbone.text_folder)(PROMPTS).input_ids
    with torch.no_grad():
        text = torch.cat([clip.get_text_features(torch.tensor([row])).pooler_output for row in tokens])
    model = ultralytics.YOLOWorld(backbone.checkpoint)
    model.model.get_text_pe = lambda *_, **__: torch.nn.functional.normalize(text)[
        None
    ]  # or it installs CLIP
    model.set_classes(PROMPTS)

    def predict(image):
        found = model.predict(image[..., ::-1], conf=1e-6, iou=1, max_det=300, device="cpu", verbose=False)
        boxes = found[0].boxes
        return boxes.xyxy, torch.where(boxes.cls[:, None] == torch.arange(4), boxes.conf[:, None], torch.nan)

    return predict


@cache
def beside_library(name, weights):
    backbone = open_backbone(name, weights)
    predict = globals()[name.replace("-", "_")](backbone)
    frames, threads = FRAMES | {"prepared": backbone.prepare(FRAMES["wide"])}, torch.get_num_threads()
    with torch.no_grad():
        expected = {shape: (image, *map(np.asarray, predict(image))) for shape, image in frames.items()}
    torch.set_num_threads(threads)  # ultralytics lowers it
    # The runtimes are made for other prompts, and for another number of them.
    exact = (runtime for runtime in openvino.variants(backbone, "cpu") if runtime.description.endswith("f32"))
    return backbone.prompted(PROMPTS), {"torch": TorchRuntime(backbone), "openvino": next(exact)}, expected


def errors(backbone, runtime, image, boxes, scores):
    """How far each of the library's boxes, and its scores, lie from the nearest of ovow's."""
    height, width = image.shape[:2]
    outputs = runtime(backbone.prepare(image)[None], *backbone.guide)
    ours = backbone.candidates([output[0] for output in outputs], width, height)
    our_scores = 1 / (1 + np.exp(-ours.logits(embed(backbone, PROMPTS, ["{}"]))))
    box = np.abs(boxes.clip(0, [width, height] * 2)[:, None] - ours.xyxy).max(2)
    score = np.nanmax(np.abs(scores[:, None] - our_scores), 2)
    nearest = np.arange(len(boxes)), (box + 100 * score).argmin(1)
    return box[nearest], score[nearest]


@pytest.fixture(params=["stand-in", "real"])
def weights(request, options, kind):
    if request.param == "stand-in":
        return options(kind)
    name = kind.removesuffix("-v1")
    if name != kind or not present_weights(name):
        pytest.skip(f"the real weights of {kind} are not on this machine")
    return {"backbone": name, "weights": None}


@pytest.mark.parametrize("runtime", ["torch", "openvino"])
@pytest.mark.parametrize("kind", ["owlv2", "grounding-dino", "yolo-world", "yolo-world-v1"])
def test_boxes_and_scores_are_the_librarys(weights, runtime):
    backbone, runtimes, expected = beside_library(weights["backbone"], weights["weights"])
    for shape, (image, *theirs) in expected.items():
        max_box, max_score = OWLV2_RESIZED if backbone.name == "owlv2" and shape != "prepared" else EXACT
        box, score = errors(backbone, runtimes[runtime], image, *theirs)
        print(f"{shape}: {len(box)} boxes within {box.max():.2g} px, scores within {score.max():.2g}")
        # Among Grounding DINO's 900 proposals, even fp32's rounding swaps a pair.
        share = 0.99 if backbone.name == "grounding-dino" else 1
        assert len(box) >= 50 and np.mean((box < max_box) & (score < max_score)) >= share
    # The comparison can fail: a mirrored frame does, even at the wider tolerance.
    image, *theirs = expected["square"]
    box, score = errors(backbone, runtimes[runtime], image[:, ::-1].copy(), *theirs)
    assert np.mean((box < OWLV2_RESIZED[0]) & (score < OWLV2_RESIZED[1])) < 0.5
