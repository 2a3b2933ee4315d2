"""The names of the corruptions, and a user's choice among them."""

from collections.abc import Sequence
from typing import NamedTuple

from ovow_bags.errors import OvowError, not_one_of

FAMILIES = {
    "noise": ("gaussian_noise", "shot_noise", "impulse_noise"),
    "blur": ("defocus_blur", "glass_blur", "motion_blur", "zoom_blur"),
    "weather": ("snow", "frost", "fog", "brightness"),
    "digital": ("contrast", "elastic_transform", "pixelate", "jpeg_compression"),
    "vehicle": ("night", "glare", "lens_rain", "lens_dirt"),
}
CORRUPTIONS = tuple(name for names in FAMILIES.values() for name in names)
COCO_C = tuple(name for name in CORRUPTIONS if name not in FAMILIES["vehicle"])
GROUPS = {"all": CORRUPTIONS, "coco_c": COCO_C, **FAMILIES, "none": ()}
SEVERITIES = (1, 2, 3, 4, 5)


class Condition(NamedTuple):
    corruption: str
    severity: int


CLEAN = Condition("clean", 0)


def choose(corruptions: str, severities: str) -> list[Condition]:
    """From lists as they are typed, such as "fog,noise" and "1,3,5". Clean comes first."""
    chosen: set[str] = set()
    for word in _words(corruptions, "corruption", [*CORRUPTIONS, *GROUPS]):
        chosen.update(GROUPS.get(word, [word]))
    levels = sorted(map(int, _words(severities, "severity", list(map(str, SEVERITIES)))))
    return [CLEAN, *(Condition(name, level) for name in CORRUPTIONS if name in chosen for level in levels)]


def _words(text: str, what: str, choices: Sequence[str]) -> set[str]:
    parts = text.lower().replace(";", ",").replace("-", "_").split(",")
    words = {"_".join(part.split()) for part in parts} - {""}
    if not words:
        raise OvowError(f"name at least one {what}: {', '.join(choices)}")
    for word in sorted(words - set(choices)):
        raise not_one_of(what, word, choices)
    return words
