"""Class lists as people give them: typed names, text and YAML files, and the built-in lists."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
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


def plain(name: str) -> str:
    """The form in which names are compared, and given to the text encoder."""
    return " ".join(name.replace("_", " ").lower().split())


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
                entries.append((part, [part]))
    return _checked(entries, background)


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
        names = _split(re.sub(r"(?m)(^|\s)#.*|^(sep=|```).*", "", text))  # comments, and Excel's hint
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
            entries += [(name.strip(), _texts(prompts, path) or [name]) for name, prompts in item.items()]
        else:
            entries += [(name, [name]) for name in _texts([item] if item != classes else item, path)]
    return entries, _texts(sections.get("background", ""), path)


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
            if depth > 4 or isinstance(event, yaml.AliasEvent):
                raise yaml.YAMLError("it nests more than 4 deep or uses an alias")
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
