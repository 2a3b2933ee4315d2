"""Pixels in and out: decoding, sources and drawing."""
