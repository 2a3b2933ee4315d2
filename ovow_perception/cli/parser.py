"""argparse, with a suggestion for whatever is misspelt."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from ovow_bags.errors import not_one_of


class Parser(argparse.ArgumentParser):
    def parse_known_args(self, args: Sequence[str] | None = None, namespace: Any = None) -> Any:  # type: ignore[override]
        """A command's options are judged first, or a misspelt `--out` would only be reported as missing."""
        options = [option for option in self._option_string_actions if option.startswith("--")]
        for word in (args or ()) if self._subparsers is None else ():
            if word == "--":
                break
            name = word.partition("=")[0]
            # argparse takes the start of an option for the option, and a word with a space for a value.
            if name.startswith("--") and " " not in name and not any(o.startswith(name) for o in options):
                self._refuse("option", name, options)
        return super().parse_known_args(args, namespace)

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            self._refuse(action.dest, value, list(map(str, action.choices)))

    def _refuse(self, what: str, value: str, choices: Sequence[str]) -> NoReturn:
        self.exit(2, f"{self.prog}: {not_one_of(what, value, choices)}\n")
