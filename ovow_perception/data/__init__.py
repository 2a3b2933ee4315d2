"""Labelled frames from any data set, for learning and evaluation alike."""

from .categories import match_categories
from .labelled import Dataset, LabelledFrame
from .opening import open_data

__all__ = ["Dataset", "LabelledFrame", "match_categories", "open_data"]
