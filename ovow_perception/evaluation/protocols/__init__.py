"""The open-world benchmarks: learning and evaluation, task after task."""
