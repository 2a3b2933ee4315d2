"""Streams the rows of a JSON table. The largest are over a gigabyte, and a job needs little of them."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from .errors import OvowError

BLOCK = 1 << 20
LONGEST_ROW = 16 << 20
_LAST_GAP = re.compile(rb".*\}(\s*,)\s*\{", re.DOTALL)


class Row(msgspec.Struct, gc=False):
    """A subclass names the columns to read. The parser skips the others without building them."""


R = TypeVar("R", bound=Row)


def rows(path: Path, kind: type[R]) -> Iterator[R]:
    """Parse a block at a time, cut at its last `}, {` and closed with a bracket.

    A cut inside a string or a nested list cannot parse, so the block then grows and is cut again.
    """
    decode = msgspec.json.Decoder(list[kind]).decode  # type: ignore[valid-type]
    try:
        with path.open("rb") as file:
            text = file.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
            while len(text) <= LONGEST_ROW and (block := file.read(BLOCK)):
                text += block
                if gap := _LAST_GAP.match(text):
                    try:
                        yield from decode(text[: gap.start(1)] + b"]")
                    except msgspec.ValidationError:
                        raise
                    except msgspec.DecodeError:
                        continue
                    text = b"[" + text[gap.end(1) :]
            yield from decode(text)
    except OSError as error:
        raise OvowError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        reason = re.sub(r" \(byte \d+\)|\$\[\d+\]", "", str(error))  # positions count from the block
        raise OvowError(f"{path} is damaged: {reason.removesuffix(' - at ``')}") from None
