"""The sigmoid and its kin, without overflow."""

from ..arrays import Array, highest, is_tensor, library


def log_sigmoid(x: Array) -> Array:
    xp = library(x)
    return xp.nn.functional.logsigmoid(x) if is_tensor(x) else -xp.logaddexp(0, -x)


def sigmoid(x: Array) -> Array:
    return library(x).exp(log_sigmoid(x))


def log_sum_exp(x: Array) -> Array:
    """Along the rows."""
    xp, top = library(x), highest(x)
    return top + xp.log(xp.exp(x - top[:, None]).sum(1))
