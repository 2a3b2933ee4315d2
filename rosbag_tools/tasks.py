"""The benchmarks' sequences of tasks, which are kept as data in `config/benchmarks`."""

from importlib.resources import files

import yaml

from .errors import not_one_of

_FOLDER = files("ovow_config") / "benchmarks"


def benchmark_names() -> list[str]:
    return sorted(entry.name.removesuffix(".yaml") for entry in _FOLDER.iterdir())


def load_tasks(name: str) -> list[dict[str, str]]:
    """For each task in order, the categories that it adds and their prompts."""
    chosen = name.strip().lower()
    if chosen not in benchmark_names():
        raise not_one_of("benchmark", name, benchmark_names())
    return yaml.safe_load((_FOLDER / f"{chosen}.yaml").read_text(encoding="utf-8"))["tasks"]
