"""Merges tokens that say the same, such as those of sky and road, so that later layers have less to do.

No patch is dropped. A merged token is the mean of its patches, and attention counts it once for each of them.
Every shape is fixed, so a frame takes the same time whatever it shows.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from .common import rows

IMPORTANCE = 1.0
"""The log cost of merging a token away, for each standard deviation of its importance."""
IMPORTANCE_OF_HOST = 0.4
"""The same for merging another token into it."""
REACH = 6
"""Being this many patches apart parts two tokens as much as a typical difference in content."""
FORBIDDEN = 1e3


class Tokens(NamedTuple):
    """The bookkeeping of N tokens that stand for P patches."""

    patches: Tensor
    """(B, N) how many each holds."""
    place: Tensor
    """(B, N, 2) column and row of the patch that took in the others."""
    owner: Tensor
    """(B, P) the token of each patch."""


class Merge(torch.nn.Module):
    def __init__(self, keep: int, width: int) -> None:
        super().__init__()
        self.keep, self.width = keep, width
        self.norm = torch.nn.LayerNorm(width, elementwise_affine=False)
        self.importance = torch.nn.Sequential(
            torch.nn.Linear(width, 64), torch.nn.GELU(), torch.nn.Linear(64, 1)
        )
        """Foretells, as a logit, that the token will be the one to carry an object's box."""

    def forward(self, x: Tensor, tokens: Tokens) -> tuple[Tensor, Tokens]:
        content = self.norm(x)
        importance = self.importance(content)[..., 0]
        importance = importance - importance.mean(1, keepdim=True)
        # With a mean for this sum, OpenVINO fuses a normalisation whose AVX2 kernel crashes on 319 tokens.
        importance = (
            importance * (importance.square().sum(1, keepdim=True) / importance.shape[1] + 1e-4).rsqrt()
        )
        distance = 1 - content @ content.transpose(1, 2) / self.width
        distance = distance / (distance.mean((1, 2), keepdim=True) + 1e-3)
        for axis in range(2):
            along = tokens.place[..., axis] / REACH
            distance = distance + (along[:, :, None] - along[:, None]).square()
        distance = distance * (IMPORTANCE_OF_HOST * importance).exp()[:, None]

        # A token is spared by how far it is from all that matter more, so that of two twins one stays.
        worth = tokens.patches.sqrt() * (IMPORTANCE * importance).exp()
        lesser = (worth[:, None] <= worth[:, :, None]).to(x.dtype)
        kept = (torch.maximum(distance, FORBIDDEN * lesser).amin(2) * worth).topk(self.keep).indices
        itself = torch.arange(x.shape[1], device=x.device)[:, None] == kept[:, None]
        options = distance.gather(2, kept[:, None].expand(-1, x.shape[1], -1))
        host = (options - FORBIDDEN * itself.to(x.dtype)).argmin(2)
        members = host[:, None] == torch.arange(self.keep, device=x.device)[:, None]
        members = members.to(x.dtype) * tokens.patches[:, None]
        count = members.sum(2)
        merged = Tokens(count, rows(tokens.place, kept), host.gather(1, tokens.owner))
        return members / count[..., None] @ x, merged
