"""From the options to a backbone and the class set that belongs to it."""

from collections.abc import Sequence

from ..backbones import Backbone, open_backbone
from ..errors import OvowError
from ..options import Names, Options
from . import class_file
from .class_list import ClassList, read_class_list
from .class_set import ClassSet, zero_shot


def hidden_names(options: Options) -> frozenset[str]:
    return frozenset(_text(options.hide_names).words() if options.hide_names else ())


def class_names(classes: Names) -> Sequence[str]:
    """The names in a class list or a learned class set, without loading a backbone."""
    return list(_text(classes).prompts)


def _text(classes: Names) -> ClassList:
    path = class_file.named_file(classes)
    return class_file.read(path).text if path else read_class_list(classes)


def open_classes(options: Options) -> tuple[Backbone, ClassSet]:
    hidden = hidden_names(options)
    if not (path := class_file.named_file(options.classes)):
        text = read_class_list(options.classes)
        backbone = open_backbone(options.backbone, options.weights)
        method = options.method or ("best" if backbone.tuned else "paper")
        classes = zero_shot(backbone, text, method, hidden)
        return backbone.prompted(classes.prompts), classes

    classes = class_file.read(path)
    origin = classes.origin
    for name, own in ("backbone", origin.backbone), ("method", classes.method):
        if getattr(options, name) not in (None, own):
            raise OvowError(f"{path} was learned for the {name} {own}, not {getattr(options, name)}")
    if classes.method == "best" and (seen := hidden - classes.hidden - classes.text.words()):
        raise OvowError(
            f"{path} was learned without hiding {min(seen)!r}: give `ovow learn` the same hide_names"
        )
    backbone = open_backbone(origin.backbone, options.weights or origin.weights)
    if backbone.identity != origin.identity:
        raise OvowError(
            f"{path} was learned on the weights {origin.weights}, and {backbone.weights} holds others"
        )
    return backbone.prompted(classes.prompts), classes
