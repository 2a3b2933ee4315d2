"""The few operations that numpy and torch spell differently, for code that is written once for both.

Such code takes one frame. On torch it is mapped over a batch and recorded as a CUDA graph, so no shape and no
branch in it may depend on an array's values, and every numpy array enters through `like`.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A numpy array or a torch tensor."""

_held: ContextVar[dict[Any, Array]] = ContextVar("held")


def is_tensor(x: object) -> bool:
    return hasattr(x, "is_cuda")


def library(x: Array) -> Any:
    return sys.modules["torch"] if is_tensor(x) else np


def like(x: Array, constant: Any) -> Array:
    """`constant`, in the library and on the device of `x`."""
    constant = np.asarray(constant)
    if not is_tensor(x):
        return constant
    held, key = _held.get({}), (constant.tobytes(), constant.dtype, constant.shape)
    if key not in held:
        held[key] = library(x).tensor(constant.copy(), device=x.device)
    return held[key]


@contextmanager
def holding(constants: dict[Any, Array]) -> Iterator[None]:
    """`like` keeps its tensors here and uses them again, as a CUDA graph cannot record an upload."""
    token = _held.set(constants)
    try:
        yield
    finally:
        _held.reset(token)


def on_host(x: Array) -> np.ndarray:
    return x.cpu().numpy() if is_tensor(x) else x


def cast(x: Array, dtype: str) -> Array:
    return x.to(getattr(library(x), dtype)) if is_tensor(x) else x.astype(dtype)


def highest(x: Array, floor: float = -np.inf) -> Array:
    """Of each row, which may be empty."""
    if not is_tensor(x):
        return x.max(1, initial=floor)
    return x.amax(1).clamp(min=floor) if x.shape[1] else x.sum(1) + floor


def best_first(x: Array) -> Array:
    return (-x).argsort(stable=True) if is_tensor(x) else np.argsort(-x, kind="stable")


def where_needed(needed: Array, compute: Callable[[Array], Array], otherwise: Array) -> Array:
    """`compute(rows)` in the rows that are `needed`. Only numpy saves the work of the others."""
    if is_tensor(needed):
        return compute(slice(None)).where(needed.view(-1, *[1] * (otherwise.ndim - 1)), otherwise)
    result = otherwise.copy()
    if needed.any():
        result[needed] = compute(needed)
    return result


def unit(vectors: Array) -> Array:
    return vectors / library(vectors).linalg.norm(vectors, axis=-1, keepdims=True)


def log_sigmoid(x: Array) -> Array:
    xp = library(x)
    return xp.nn.functional.logsigmoid(x) if is_tensor(x) else -xp.logaddexp(0, -x)


def sigmoid(x: Array) -> Array:
    return library(x).exp(log_sigmoid(x))


def log_sum_exp(x: Array) -> Array:
    """Along the rows."""
    xp, top = library(x), highest(x)
    return top + xp.log(xp.exp(x - top[:, None]).sum(1))
