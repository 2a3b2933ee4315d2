"""Makes a prepared folder, by starting a detector on an empty cache."""

import shutil
from pathlib import Path
from typing import Any

from ovow_bags.errors import OvowError
from ovow_bags.files import atomic, refuse_existing
from ..backbones import weights
from ..core import prepared
from ..core.cache import cache_in
from ..detector import Detector
from ..runtimes.self_check import scene


def prepare(options: dict[str, Any], size: tuple[int, int], out: Path, overwrite: bool) -> Detector:
    content = out / prepared.CONTENT
    if content.exists() and not (content / prepared.MANIFEST).is_file():
        raise OvowError(f"{content} was not made by `ovow prepare`: choose another --out")
    refuse_existing(content, overwrite)
    with atomic(content.absolute()) as partial:
        weights.hub_files.clear()
        with cache_in(partial):
            detector = Detector(**options)
            detector.detect([scene(*size)], streamed=[True])  # each view's shape may need an engine
        for name, files in weights.hub_files.items():
            (folder := partial / "weights" / name).mkdir(parents=True)
            for file in files:
                shutil.copyfile(file, folder / file.name)
        shutil.rmtree(partial / "hashes")  # of files on this machine
        for lock in list(partial.rglob("*.lock")):
            lock.unlink()
        prepared.seal(partial)
        if content.exists():
            shutil.rmtree(content)
    return detector
