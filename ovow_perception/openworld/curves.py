"""The sigmoid and its kin, without overflow."""

import numpy as np


def log_sigmoid(x: np.ndarray) -> np.ndarray:
    return -np.logaddexp(0, -x)


def sigmoid(x: np.ndarray) -> np.ndarray:
    return np.exp(log_sigmoid(x))


def log_sum_exp(x: np.ndarray) -> np.ndarray:
    """Along the rows."""
    top = x.max(1)
    return top + np.log(np.exp(x - top[:, None]).sum(1))
