"""The real architectures with seeded random weights, saved as their makers publish them.

The libraries' own initial weights give nearly the same output for every image and prompt, which would let a
wrong graph pass. These are scaled so that each layer has its say.
"""

import copy
import json
import shutil
import string

import numpy as np
import torch
import transformers
from skimage import data as photos

from ovow_perception.backbones import open_backbone

TEXT = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}


def _scatter(model, gain=1.0):
    for name, weight in model.named_parameters():
        if weight.ndim > 1:
            weight.data.normal_(0, gain * weight[0].numel() ** -0.5)
        else:
            weight.data.normal_(1.0 if name.endswith("weight") else 0.0, 0.1)
    return model


def _clip_tokenizer(folder):
    for name in "vocab.json", "merges.txt":
        shutil.copy(open_backbone("owlvit", None).folder / name, folder)
    return transformers.CLIPTokenizer.from_pretrained(folder, model_max_length=16, pad_token="!")


def owlv2(folder, full=False):
    torch.manual_seed(0)
    vision = {"image_size": 960, "patch_size": 16}
    config = transformers.Owlv2Config(vision_config=vision)
    if not full:
        vision = TEXT | {"image_size": 480, "patch_size": 16, "num_hidden_layers": 2}
        config = transformers.Owlv2Config(text_config=TEXT, vision_config=vision, projection_dim=32)
    model = _scatter(transformers.Owlv2ForObjectDetection(config))
    model.class_head.logit_scale.bias.data += 6
    model.box_head.dense2.weight.data *= 0.2  # boxes stay near their patch, as small ones do once trained
    model.box_head.dense2.bias.data *= 0.2
    model.class_head.logit_shift.weight.data *= 0.1
    model.save_pretrained(folder)
    size = dict.fromkeys(("height", "width"), vision["image_size"])
    transformers.Owlv2Processor(
        transformers.Owlv2ImageProcessor(size=size), _clip_tokenizer(folder)
    ).save_pretrained(folder)
    return folder


def grounding_dino(folder, full=False, words=()):
    torch.manual_seed(0)
    config, size = transformers.GroundingDinoConfig(), {"shortest_edge": 800, "longest_edge": 1333}
    if not full:
        swin = {"embed_dim": 8, "depths": [2, 1, 1, 1], "num_heads": [1, 1, 2, 2], "out_indices": [2, 3, 4]}
        layers = {"encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 128, "decoder_ffn_dim": 64}
        config = transformers.GroundingDinoConfig(
            backbone_config=transformers.SwinConfig(**swin),
            text_config=transformers.BertConfig(**TEXT),
            d_model=64,
            num_queries=50,
            **layers,
        )
        size = {"shortest_edge": 200, "longest_edge": 333}
    model = _scatter(transformers.GroundingDinoForObjectDetection(config), 0.7)
    for name, weight in model.named_parameters():
        if name.endswith(("vision_param", "text_param")):
            weight.data += 0.5
        elif "bbox_embed" in name or name.startswith("model.decoder.layer_norm."):
            weight.data *= 0.3
    model.save_pretrained(folder)
    # BERT's special tokens in their places, which the network relies on; other words are spelt out.
    vocabulary = [f"[unused{index}]" for index in range(1030)]
    special = {0: "[PAD]", 100: "[UNK]", 101: "[CLS]", 102: "[SEP]", 103: "[MASK]", 1012: ".", 1029: "?"}
    vocabulary = [special.get(index, word) for index, word in enumerate(vocabulary)]
    letters = string.ascii_lowercase + string.digits
    vocabulary += dict.fromkeys([*letters, *(f"##{letter}" for letter in letters), *words])
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n")
    processor = {"image_processor_type": "GroundingDinoImageProcessor", "size": size}
    (folder / "preprocessor_config.json").write_text(
        json.dumps(processor | {"processor_class": "GroundingDinoProcessor"})
    )
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizer"}')
    return folder


def yolo_world(folder, name="yolov8n-worldv2"):
    """A half-precision pickle of the whole network, and a small CLIP beside it."""
    from ovow_perception.backbones.ultralytics import ultralytics

    torch.manual_seed(0)
    if not (folder / "clip").exists():
        vision = TEXT | {"image_size": 32}
        config = transformers.CLIPConfig(text_config=TEXT, vision_config=vision, projection_dim=512)
        config.save_pretrained(folder / "clip")
        torch.save(
            _scatter(transformers.CLIPModel(config)).state_dict(), folder / "clip" / "pytorch_model.bin"
        )
        _clip_tokenizer(folder / "clip")

    torch.manual_seed(0)
    model = _scatter(ultralytics.nn.tasks.WorldModel(f"{name}.yaml", verbose=False))
    head = model.model[-1]
    head.dfl.conv.weight.data = torch.arange(16.0).view(1, 16, 1, 1)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0  # one photograph sets the statistics
            module.bias.data += 1.5  # nearer to linear: a deep random network is chaotic, a trained one not
        elif hasattr(module, "gl"):
            module.gl.weight.data *= 20
    for level, (contrast, boxes) in enumerate(zip(head.cv4, head.cv2, strict=True)):
        if name.endswith("v2"):
            contrast.norm.bias.data -= 1.5
        contrast.bias.data.fill_(-6 + 0.2 * level)
        contrast.logit_scale.data.fill_((0.2 if name.endswith("v2") else 3.5) + 0.1 * level)
        boxes[-1].weight.data *= 0.3
        boxes[-1].bias.data = -(
            torch.arange(16.0).repeat(4) - 3 / 2**level
        ).square()  # boxes of about 48 pixels
    with torch.no_grad():
        image = np.stack([photos.astronaut()[:384], photos.coffee()[:384, :512]])
        text = torch.nn.functional.normalize(torch.randn(1, 80, 512), dim=2)
        model.train().predict(torch.from_numpy(image).permute(0, 3, 1, 2) / 255, txt_feats=text)
    path = folder / f"{name}.pt"
    torch.save({"model": copy.deepcopy(model).half(), "ema": None, "train_args": {"imgsz": 640}}, path)
    return path
