"""Finding a model's files, and telling one set of weights from another."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ovow_bags.errors import OvowError
from ovow_bags.files import atomic
from ..core import prepared
from ..core.cache import cache_dir
from ..core.hashes import cache_key, sha256

log = logging.getLogger(__name__)
SETTINGS = ("*.json", "*.txt")
REVISIONS = {
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "google/owlv2-base-patch16-ensemble": "cfd3195ba4ea9592eec887ded089f4c08eff231d",
    "idea-research/grounding-dino-tiny": "a2bb814dd30d776dcf7e30523b00659f4f141c71",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "openai/clip-vit-base-patch32": "3d74acf9a28c67741b2f4f2ea7635f0aaf6f0268",
}
"""The hub's commit of each default model, by its name in lower case. A new upload changes no install."""
hub_files: dict[str, set[Path]] = {}
"""The files of each model that was asked for by its hub name, for `ovow prepare` to copy."""


def locate(weights: str, required: Sequence[str]) -> Path:
    """The folder of a model given by path or hub name. The network is used only if files are missing."""
    folder = Path(weights).expanduser()
    if not folder.is_dir():
        if folder.exists() or weights.startswith((".", "/", "~")):
            raise OvowError(f"weights: {weights} is not a folder")
        folder = downloaded(weights, required) or _fetch(weights, required)
        hub_files[weights] = {file for pattern in (*SETTINGS, *required) for file in folder.glob(pattern)}
    if missing := [name for name in required if not (folder / name).is_file()]:
        raise OvowError(f"weights: {weights} has no {' or '.join(missing)}")
    return folder


def downloaded(name: str, required: Sequence[str]) -> Path | None:
    if (content := prepared.in_use()) and (content / "weights" / name).is_dir():
        return content / "weights" / name
    return _cached(name, required, REVISIONS.get(name.lower()))


def _cached(name: str, required: Sequence[str], revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, file, revision=revision) for file in required]
    except ValueError:
        raise OvowError(f"weights: {name} is neither a folder nor a model hub's name") from None
    return Path(str(cached[0])).parent if all(isinstance(path, str) for path in cached) else None


def _fetch(name: str, required: Sequence[str]) -> Path:
    """A machine without a network, which holds only another revision, still starts."""
    try:
        return _download(name, required)
    except OvowError as error:
        if not (folder := _cached(name, required, "main")):
            raise
        log.warning("Using %s in place of the pinned revision (%s)", folder, error)
        return folder


def _download(name: str, required: Sequence[str]) -> Path:
    _need_network(name)
    import huggingface_hub as hub

    try:
        log.info("Downloading %s, once", name)
        revision, patterns = REVISIONS.get(name.lower()), [*SETTINGS, *required]
        return Path(str(hub.snapshot_download(name, revision=revision, allow_patterns=patterns)))
    except Exception as error:  # the hub client passes on the errors of whichever HTTP library it uses
        cause = str(error).strip().splitlines()[0]
        raise OvowError(f"weights: {name} is no folder here and could not be downloaded: {cause}") from error


def download_file(url: str, path: Path) -> None:
    from http.client import HTTPException
    from urllib.request import urlretrieve

    _need_network(path.name)
    log.info("Downloading %s, once", url)
    try:
        with atomic(path) as partial:
            urlretrieve(url, partial)
    except (OSError, HTTPException) as error:
        raise OvowError(f"weights: {url} could not be downloaded: {error}") from error


def _need_network(name: str) -> None:
    if content := prepared.in_use():
        raise OvowError(
            f"weights: {name} is not in {content}, and {prepared.VARIABLE} rules out downloads: "
            "give `ovow prepare` the same backbone and weights"
        )


def fingerprint(path: Path) -> str:
    """SHA-256 of a file, remembered for as long as the file stays untouched."""
    stat = path.stat()
    note = cache_dir() / "hashes" / cache_key(str(path.resolve()), stat.st_size, stat.st_ctime_ns)
    if note.is_file() and len(known := note.read_text()) == 64:
        return known
    digest = sha256(path)
    with atomic(note) as partial:
        partial.write_text(digest)
    return digest
