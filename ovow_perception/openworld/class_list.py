"""Class lists as people give them: typed names, text and YAML files, and the built-in lists."""

import csv
import logging
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from ..detections import UNKNOWN
from ..errors import OvowError, not_one_of
from ..files import read_text
from ..options import Names

BUILT_IN = {path.stem: path for path in sorted(Path(str(files("ovow_config")), "classes").glob("*.yaml"))}
MAX_BYTES = 1 << 20
MAX_PHRASES = 10_000
MAX_LENGTH = 200
_FILE_LIKE = re.compile(r"^[.~]*/|\.(txt|csv|tsv|names|ya?ml|json|safetensors)$", re.IGNORECASE)
_HEADING = re.compile(r"(class|category|label)?[ _]?names?|class(es)?|categor(y|ies)", re.IGNORECASE)
_OPTIONS = ("name", "prompts")
_REAL_WORDS = ("diving", "deriving")
"""Spelt nearly like a built-in list."""

log = logging.getLogger(__name__)


def plain(name: str) -> str:
    """The form in which names are compared, and given to the text encoder."""
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").lower().split())


@dataclass
class ClassList:
    prompts: dict[str, list[str]] = field(default_factory=dict)
    """The phrases that describe each class, by its name as the user spelt it."""
    background: list[str] = field(default_factory=list)
    """Things that are never to be reported as unknown objects."""

    def words(self) -> set[str]:
        """Every name and prompt, in plain form."""
        return {plain(word) for name, prompts in self.prompts.items() for word in (name, *prompts)}


def read_class_list(source: Names) -> ClassList:
    """Names, files and built-in lists may be mixed, as in `driving,stroller`."""
    if isinstance(source, Mapping):
        raise OvowError("classes must be names or a file: prompts for each class go in a YAML file")
    items = source if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    entries: list[tuple[str, list[str]]] = []
    background: list[str] = []
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise OvowError(f"a class name must be text, not {item!r}")
        is_path = not isinstance(item, str) or _names_a_file(item)
        for part in [os.fspath(item)] if is_path else _split(str(item)):
            if is_path or _FILE_LIKE.search(part) or _names_a_file(part) or part.lower() in BUILT_IN:
                more, more_background = _read_file(BUILT_IN.get(part.lower()) or Path(part).expanduser())
                for name, prompts in more:  # a file may build on a built-in list
                    listed = prompts == [name] and BUILT_IN.get(name.lower())
                    entries += _read_file(listed)[0] if listed else [(name, prompts)]
                background += more_background
            else:
                _refuse_slips(part)
                entries.append((part, [part]))
    return _checked(entries, background)


def _refuse_slips(name: str) -> None:
    """A misspelt list or file would pass for the one class that is known."""
    stem, dot, suffix = name.rpartition(".")
    if dot and (close := get_close_matches(suffix.lower(), ["safetensors", "yaml"], cutoff=0.75)):
        raise OvowError(f"there is no file {name}: did you mean {stem}.{close[0]}?")
    if name.lower() not in _REAL_WORDS and get_close_matches(name.lower(), BUILT_IN, cutoff=0.85):
        raise not_one_of("built-in class list", name, BUILT_IN)


def _names_a_file(text: str) -> bool:
    """A bare word is a class, even beside a file of that name."""
    return ("/" in text or "." in text) and os.path.isfile(text)  # noqa: PTH113


def _split(text: str) -> list[str]:
    parts = (" ".join(part.strip().strip("[]\"'").split()) for part in re.split(r"[,;\t\r\n]", text))
    return [part for part in parts if part]


def _read_file(path: Path) -> tuple[list[tuple[str, list[str]]], list[str]]:
    if path.suffix.lower() == ".safetensors":
        raise OvowError(f"{path} is a class set, which stands alone: `ovow learn --from` adds to it")
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise OvowError(f"{path} is too large for a class list: the limit is {MAX_BYTES >> 20} MiB")
    text = read_text(path)
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        text = re.sub(r"(?m)(^|[^\S\n])#.*|^(sep=|```).*", "", text)  # comments, and Excel's hint
        names = _split(_column(text, path) if path.suffix.lower() in (".csv", ".tsv") else text)
        counted = len(names) > 1 and all(re.match(r"\d+\.? ", name) for name in names)
        for name in names if counted else filter(re.compile(r"\d+($|:)").match, names):
            raise OvowError(f"{path} looks like a numbered table ({name!r}): give the names alone")
        return [(name, [name]) for name in names], []
    sections = _load_yaml(text, path)
    if not isinstance(sections, dict):
        sections = {"classes": sections}
    for key in sections.keys() - {"classes", "background"}:
        raise not_one_of(f"key in {path}:", key, ["classes", "background"])
    classes, entries = sections.get("classes") or [], []
    for item in classes if isinstance(classes, list) else [classes]:
        if isinstance(item, dict) and all(map(str.isdigit, item)):  # numbered, as YOLO's data sets are
            entries += [(name, [name]) for name in _texts(list(item.values()), path)]
        elif isinstance(item, dict):
            entries += _described(item, path, in_list=item is not classes)
        else:
            entries += [(name, [name]) for name in _texts([item] if item != classes else item, path)]
    return entries, _texts(sections.get("background", ""), path)


def _column(text: str, path: Path) -> str:
    """Of a table with a heading such as `name`, only what stands below that."""
    lines = text.lstrip("\n").splitlines(keepends=True)
    for number, line in enumerate(lines):
        separator = max(",;\t", key=line.count)
        for column, cell in enumerate(cell.strip(' "\n') for cell in line.split(separator)):
            if _HEADING.fullmatch(cell) or (number == 0 and cell.lower() == "label"):
                log.info("%s: the classes are those below the heading %r", path, cell)
                try:
                    rows = list(csv.reader(lines[number + 1 :], delimiter=separator))
                except csv.Error as error:
                    raise OvowError(f"{path} is not a valid class list: {error}") from None
                return "\n".join(row[column] for row in rows if len(row) > column)
    return text


def _described(item: dict[str, Any], path: Path, in_list: bool) -> list[tuple[str, list[str]]]:
    """`worker: [person]`, `worker: {prompts: [person]}`, or a list's `{name: worker, prompts: [person]}`."""
    if in_list and any(key.lower() in _OPTIONS for key in item):
        options = _options(item, _OPTIONS, path)
        if not isinstance(name := options.pop("name", None), str):
            raise OvowError(f"{path}: a class with `prompts` needs one `name`")
        item = {name: options}
    entries = []
    for name, value in item.items():
        prompts = _options(value, ["prompts"], path).get("prompts", "") if isinstance(value, dict) else value
        if prompts and name.lower() == "background":
            log.warning("%s: `background` is indented, so it is taken for a class", path)
        entries.append((name.strip(), _texts(prompts, path) or [name]))
    return entries


def _options(given: dict[str, Any], known: Sequence[str], path: Path) -> dict[str, Any]:
    for key in given:
        if key.lower() not in known:
            raise not_one_of(f"class option in {path}:", key, known)
    return {key.lower(): value for key, value in given.items()}


class _Loader(yaml.BaseLoader):
    """Reads every value as text, so that a class may be called `no` or `911`, and loses no repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.YAMLError(f"a key is repeated in the block at line {node.start_mark.line + 1}")
        return mapping


def _load_yaml(text: str, path: Path) -> Any:
    try:
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > 5 or isinstance(event, yaml.AliasEvent):
                raise yaml.YAMLError("it nests more than 5 deep or uses an alias")
        content = yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise OvowError(f"{path} is not a valid class list: {' '.join(str(error).split())}") from None
    return {key.lower(): value for key, value in content.items()} if isinstance(content, dict) else content


def _texts(value: Any, path: Path) -> list[str]:
    """One text of names with separators, or a list of names."""
    if isinstance(value, str):
        return _split(value)
    if not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
        raise OvowError(f"{path}: expected a name or a list of names, got {value!r:.80}")
    return [" ".join(item.split()) for item in value if item.strip()]


def class_name(text: str) -> str:
    """One name as it was typed, whatever characters it holds, less the spaces to spare."""
    [name] = _checked([(" ".join(text.split()), [])], []).prompts
    return name


def _checked(entries: list[tuple[str, list[str]]], background: list[str]) -> ClassList:
    if not entries:
        raise OvowError("the class list is empty")
    phrases = [word for name, prompts in entries for word in dict.fromkeys((name, *prompts))] + background
    if len(phrases) > MAX_PHRASES:
        raise OvowError(f"the class list has {len(phrases)} names and prompts: the limit is {MAX_PHRASES}")
    for phrase in phrases:
        if len(phrase) > MAX_LENGTH or not phrase.isprintable() or not plain(phrase):
            raise OvowError(f"{phrase[:40]!r} is no class name: use 1 to {MAX_LENGTH} printable characters")
    spelling: dict[str, str] = {}
    result = ClassList(background=list(dict.fromkeys(map(plain, background))))
    for name, prompts in entries:
        if plain(name) == UNKNOWN:
            raise OvowError(f"the class name {name!r} is reserved for objects of no known class")
        merged = result.prompts.setdefault(spelling.setdefault(plain(name), name), [])
        merged += [prompt for prompt in dict.fromkeys(map(plain, prompts)) if prompt not in merged]
    return result
