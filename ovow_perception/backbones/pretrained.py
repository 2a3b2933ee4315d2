"""Networks that transformers loads, and CLIP's way of embedding text."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import OvowError
from ..files import read_text


def read_config(path: Path, model_type: str | None = None) -> dict[str, Any]:
    try:
        config = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise OvowError(f"weights: {path} is damaged: {error}") from None
    if not isinstance(config, dict):
        raise OvowError(f"weights: {path} is damaged: it holds no settings")
    if model_type and config.get("model_type") != model_type:
        raise OvowError(
            f"weights: {path.parent} holds a model of the type {config.get('model_type')}, not {model_type}: "
            "choose the backbone that suits it"
        )
    return config


def load_network(architecture: str, folder: Path, **settings: Any) -> Any:
    """The frozen fp32 network of transformers' class with that name."""
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        network, report = getattr(transformers, architecture).from_pretrained(
            folder, dtype="float32", local_files_only=True, output_loading_info=True, **settings
        )
    except Exception as error:
        raise OvowError(f"weights: {folder} cannot be loaded: {' '.join(str(error).split())}") from error
    if report["missing_keys"]:  # transformers would fill them with random numbers
        raise OvowError(f"weights: {folder} lacks {min(report['missing_keys'])} and perhaps more")
    return network.eval().requires_grad_(False)


def embed_with_clip(model: Any, folder: Path, phrases: Sequence[str], templates: Sequence[str]) -> np.ndarray:
    import torch
    from transformers import CLIPTokenizer

    tokenize: Callable[..., Any] = CLIPTokenizer.from_pretrained(folder)
    limit = model.config.text_config.max_position_embeddings
    by_length: dict[int, list[tuple[int, list[int]]]] = {}
    for row, phrase in enumerate(phrases):
        # A long phrase does without the templates that would push its end out of the text encoder.
        sentences = tokenize([template.format(phrase) for template in templates])["input_ids"]
        for tokens in [s for s in sentences if len(s) <= limit] or [tokenize(phrase)["input_ids"]]:
            if len(tokens) > limit:
                raise OvowError(f"{phrase!r} is too long: this backbone reads {limit - 2} word pieces")
            by_length.setdefault(len(tokens), []).append((row, tokens))
    total = torch.zeros(len(phrases), model.config.projection_dim)
    for sentences in by_length.values():  # equal lengths need no padding
        rows, tokens = (torch.tensor(column) for column in zip(*sentences, strict=True))
        for some_rows, batch in zip(rows.split(256), tokens.split(256), strict=True):
            vectors = model.get_text_features(input_ids=batch).pooler_output
            total.index_add_(0, some_rows, torch.nn.functional.normalize(vectors))
    return torch.nn.functional.normalize(total).numpy()
