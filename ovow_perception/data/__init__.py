"""Labelled frames from any data set, for learning and evaluation alike."""

from .categories import match_categories
from .formats import open_data
from .labelled import Dataset, LabelledFrame

__all__ = ["Dataset", "LabelledFrame", "match_categories", "open_data"]
