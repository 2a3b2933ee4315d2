"""Frozen open-vocabulary networks, one file each."""
