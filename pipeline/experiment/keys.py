"""What the models say about the file's keys: the type of each, and which one a stray name meant."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from pipeline.errors import suggest
from pipeline.experiment.case import Settings
from pipeline.experiment.forms import Form

EXPERIMENT_KEYS = ("description", "extends", "matrix", "exclude")
"""The keys that belong to the whole experiment and not to a case."""
FIELD_NAMES = {field.alias or name: name for name, field in Settings.model_fields.items()}
"""The field of `Settings` behind each of a case's keys."""

_OTHER_NAMES = {
    "env": "environment",
    "vars": "environment",
    "cmd": "command",
    "run": "command",
    "args": "command",
    "program": "command",
    "cwd": "workdir",
    "working-directory": "workdir",
    "host": "machine",
    "name": "description",
    "include": "extends",
    "repetitions": "repeat",
    "runs": "repeat",
    "params": "matrix",
    "parameters": "matrix",
}


@dataclass(frozen=True)
class Kind:
    """A field's type without `Annotated` and `| None`."""

    type: Any
    form: Form | None = None

    @staticmethod
    def of(annotation: Any, metadata: Iterable[object] = ()) -> "Kind":
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return Kind.of(arguments[0], (*metadata, *arguments[1:]))
        if origin in (Union, UnionType) and len(rest := [each for each in arguments if each is not NoneType]) == 1:
            return Kind.of(rest[0], metadata)
        return Kind(annotation, next((mark for mark in metadata if isinstance(mark, Form)), None))

    @property
    def alternatives(self) -> "list[Kind]":
        is_union = get_origin(self.type) in (Union, UnionType)
        return [Kind.of(each) for each in get_args(self.type) if each is not NoneType] if is_union else [self]

    @property
    def fields(self) -> "dict[str, Kind] | None":
        """The keys of a model."""
        if get_origin(self.type) or not (isinstance(self.type, type) and issubclass(self.type, BaseModel)):
            return None
        fields = self.type.model_fields.items()
        return {field.alias or name: Kind.of(field.annotation, field.metadata) for name, field in fields}

    @property
    def entry(self) -> "Kind | None":
        """The values of a mapping with free keys."""
        return Kind.of(get_args(self.type)[1]) if get_origin(self.type) is dict else None

    @property
    def item(self) -> "Kind | None":
        return Kind.of(get_args(self.type)[0]) if get_origin(self.type) in (tuple, list) else None


def split_dotted(dotted: str) -> list[str]:
    """The keys in `a.b.c`. A free key may hold dots itself."""
    keys, rest = [], dotted
    kind: Kind | None = Kind(Settings)
    while "." in rest and not (kind and kind.entry):
        key, _, rest = rest.partition(".")
        keys.append(key)
        kind = (kind.fields or {}).get(key) if kind else None
    return [*keys, rest]


def likely(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most likely stands for."""
    folded = {_fold(choice): choice for choice in known}
    name = _fold(name)
    guesses = [
        name,
        _OTHER_NAMES.get(name),
        *get_close_matches(name, folded, n=1),
        *(choice for choice in folded if len(name) > 2 and choice.startswith(name)),
    ]
    return next((folded[guess] for guess in guesses if guess in folded), None)


def advice(name: str, known: Iterable[str]) -> str:
    choices = list(known)[:100]
    return f"Did you mean {meant}?" if (meant := likely(name, choices)) else suggest(name, choices)


def _fold(name: str) -> str:
    return name[:100].lower().replace("_", "-")
