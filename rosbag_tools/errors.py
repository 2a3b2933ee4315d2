"""Errors that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class OvowError(ValueError):
    """Bad input or a missing part. The message names the cause in one line and is shown as it is."""


class FrameError(OvowError):
    """One frame or file cannot be read; the others are unaffected."""


def not_one_of(what: str, value: object, choices: Iterable[str]) -> OvowError:
    """The error for a misspelt name, with the likely one."""
    choices = list(choices)
    close = get_close_matches(str(value).lower(), choices, n=1)
    hint = f": did you mean {close[0]!r}?" if close else ""
    return OvowError(f"unknown {what} {value!r}{hint} (choose from {', '.join(choices)})")
