"""How good detections are, as pure functions of labelled frames and detections."""

from .matching import Matches
from .metrics import headline
from .summary import score, summarise

__all__ = ["Matches", "headline", "score", "summarise"]
