"""Fits weighted sums of named cues. A cue may be held to one sign, so that weights carry to other data."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..openworld.methods.base import Weights

Table = dict[str, np.ndarray]
"""Columns of equal length."""
Terms = Mapping[str, str]
"""Each sum's cues, apart by spaces. One with + or - before it can only get a weight of that sign."""


def joined(tables: Sequence[Table]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def descend(
    table: Table,
    terms: Terms,
    start: Weights,
    loss: Callable[[dict[str, Tensor], Weights], Tensor],
    decay: float,
) -> Weights:
    """`start`, with the weights of `terms` fitted. `loss` gives one number for each row.

    The column "weight" says how much each row counts, and "object" how far it shows an object.
    """
    rows = {name: torch.tensor(column, dtype=torch.float32) for name, column in table.items()}
    cues = [(part, cue.lstrip("+-")) for part in terms for cue in terms[part].split()]
    sign = torch.tensor([{"+": 1, "-": -1}.get(cue[0], 0) for part in terms for cue in terms[part].split()])
    objects = rows["weight"] * rows["object"]
    share, values = objects / objects.sum(), torch.stack([rows[cue] for _, cue in cues], 1)
    varies = torch.tensor([cue != "one" for _, cue in cues])
    spread = (share @ (values - share @ values).square()).sqrt() + 0.03
    # Cues are centred where a constant can take up their mean, or the descent would crawl.
    mean = share @ values * varies * torch.tensor([(part, "one") in cues for part, _ in cues])
    raw = (-1.0 * (sign != 0)).requires_grad_()

    def current() -> tuple[dict[str, dict[str, Any]], Tensor]:
        scaled = torch.where(sign != 0, sign * torch.nn.functional.softplus(raw), raw)
        weights = {part: {} if part in terms else dict(start[part]) for part in start}
        for (part, cue), value in zip(cues, scaled / spread, strict=True):
            weights[part][cue] = value
        for (part, cue), centre in zip(cues, mean, strict=True):
            if centre:
                weights[part]["one"] = weights[part]["one"] - weights[part][cue] * centre
        return weights, scaled

    def cost() -> Tensor:
        optimiser.zero_grad()
        weights, scaled = current()
        value = loss(rows, weights) @ rows["weight"] / objects.sum() + decay * scaled[varies].square().sum()
        value.backward()
        return value

    optimiser = torch.optim.LBFGS([raw], max_iter=80, line_search_fn="strong_wolfe")
    with torch.enable_grad():
        optimiser.step(cost)
    with torch.no_grad():
        return {
            part: {cue: round(float(w), 2) for cue, w in own.items()} for part, own in current()[0].items()
        }
