"""Type hints as JSON Schema, and JSON arguments as the values that the hints ask for."""

import collections.abc
import dataclasses
import datetime
import decimal
import enum
import inspect
import json
import pathlib
import re
import sys
import types
import typing
import uuid
from typing import Any, Callable

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
TEXTUAL: dict[Any, tuple[dict[str, str], Callable[[str], Any]]] = {
    datetime.datetime: (
        {"format": "date-time"},
        lambda text: datetime.datetime.fromisoformat(text.replace("Z", "+00:00")),
    ),
    datetime.date: ({"format": "date"}, datetime.date.fromisoformat),
    uuid.UUID: ({"format": "uuid"}, uuid.UUID),
    decimal.Decimal: ({}, decimal.Decimal),
    pathlib.Path: ({}, pathlib.Path),
}
UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
SECTION = re.compile(
    r"^(Args|Arguments|Parameters|Returns|Raises):?$|^:(param|return)", re.MULTILINE
)


class Shape:
    """A schema, and how to read a value of it. Reading raises if the value does not fit."""

    def __init__(self, schema: dict[str, Any], read: Callable[[Any], Any] = lambda v: v) -> None:
        self.schema, self.read = schema, read


class Shapes:
    """Builds the schema of one function."""

    def __init__(self) -> None:
        self.definitions: dict[str, Any] = {}
        self.unfinished: dict[Any, Shape] = {}

    def of_function(self, function: Any) -> Shape:
        shape = self.of_parameters(function)
        if self.definitions:
            shape.schema["$defs"] = self.definitions
        return shape

    def of_parameters(self, function: Any) -> Shape:
        fields, required, is_open = {}, [], False
        for name, parameter in inspect.signature(function).parameters.items():
            is_open = is_open or parameter.kind is parameter.VAR_KEYWORD
            if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
                continue
            hint = resolved(parameter.annotation, function)
            if parameter.default is None:
                hint = typing.Optional[hint]
            fields[name] = field = self.of(hint)
            if parameter.default is parameter.empty:
                required.append(name)
            elif type(parameter.default) in (str, int, float, bool):
                field.schema["default"] = parameter.default
            if note := parameter_note(inspect.getdoc(function) or "", name):
                field.schema.setdefault("description", note)
        return record_shape(fields, required, is_open)

    def of(self, hint: Any) -> Shape:
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin is typing.Annotated:
            shape = self.of(arguments[0])
            for extra in arguments[1:]:
                if isinstance(note := getattr(extra, "description", extra), str):
                    shape.schema["description"] = note
            return shape
        if origin is typing.Literal:
            return choice_shape(list(arguments))
        if origin in UNIONS:
            return union_shape([self.of(argument) for argument in arguments])
        return self.of_class(origin, arguments) if isinstance(origin, type) else Shape({})

    def of_class(self, kind: Any, arguments: tuple[Any, ...]) -> Shape:
        if kind in SCALARS:
            return Shape({"type": SCALARS[kind]}, lambda value: scalar(kind, value))
        if kind in TEXTUAL:
            keywords, parse = TEXTUAL[kind]
            return Shape({"type": "string", **keywords}, lambda value: parse(str(value)))
        if issubclass(kind, enum.Enum):
            return choice_shape(list(kind))
        if hasattr(kind, "model_json_schema"):
            schema = kind.model_json_schema()
            self.definitions.update(schema.pop("$defs", {}))
            return Shape(schema, kind.model_validate)
        if dataclasses.is_dataclass(kind) or hasattr(kind, "__required_keys__"):
            return self.of_record(kind)
        items = [self.of(argument) for argument in arguments if argument is not ...]
        if issubclass(kind, collections.abc.Mapping):
            return mapping_shape(*(items if len(items) == 2 else [Shape({}), Shape({})]))
        if kind is tuple and items and ... not in arguments:
            return tuple_shape(items)
        if issubclass(kind, collections.abc.Iterable) and kind is not bytes:
            container = kind if kind in (tuple, set, frozenset) else list
            return list_shape(items[0] if items else Shape({}), container)
        return Shape({})

    def of_record(self, kind: Any) -> Shape:
        if kind in self.unfinished:
            outer = self.unfinished[kind]
            return Shape({"type": "object"}, lambda value: outer.read(value))
        shape = self.unfinished[kind] = Shape({})
        if hasattr(kind, "__required_keys__"):
            fields = {name: self.of(hint) for name, hint in typing.get_type_hints(kind).items()}
            inner = record_shape(fields, [n for n in fields if n in kind.__required_keys__], False)
        else:
            inner = self.of_parameters(kind)
        shape.schema, shape.read = inner.schema, lambda value: kind(**inner.read(value))
        return self.unfinished.pop(kind)


def resolved(hint: Any, owner: Any) -> Any:
    """Evaluates a hint given as text. One imported only for type checkers accepts anything."""
    home = sys.modules.get(getattr(owner, "__module__", ""))
    holder = types.SimpleNamespace(__annotations__={"hint": hint})
    try:
        return typing.get_type_hints(holder, vars(home), include_extras=True)["hint"]
    except (NameError, TypeError):
        return Any


def summary(function: Any) -> str:
    """The docstring up to its first section."""
    return SECTION.split(inspect.getdoc(function) or "")[0].strip()


def parameter_note(docstring: str, name: str) -> str:
    """What a Google, Sphinx or NumPy docstring says of a parameter."""
    heads = rf"{name}(?: \(.*?\))?:|:param (?:.+ )?{name}:|{name}(?: : .*)?$"
    found = re.search(rf"^( *)(?:{heads})(.*(?:\n\1 +.*)*)", docstring, re.MULTILINE)
    return " ".join(found[2].split()) if found else ""


def scalar(kind: Any, value: Any) -> Any:
    # Models often quote a number or a boolean.
    read = value
    if isinstance(value, str) and kind in (int, float, bool):
        try:
            read = json.loads(value.lower())
        except ValueError:
            pass
    if kind in (int, float) and type(read) in (int, float) and kind(read) == read:
        return kind(read)
    return expected(kind, read, SCALARS[kind])


def expected(kind: Any, value: Any, wanted: str) -> Any:
    if type(value) is not kind:
        raise ValueError(f"expected {wanted}, got {json.dumps(value)[:80]}")
    return value


def choice_shape(choices: list[Any]) -> Shape:
    values = [getattr(choice, "value", choice) for choice in choices]
    kinds = {SCALARS.get(type(value), "string") for value in values}

    def read(value: Any) -> Any:
        if value not in values:
            raise ValueError(f"expected one of {json.dumps(values)}")
        return choices[values.index(value)]

    return Shape(
        {"type": kinds.pop(), "enum": values} if len(kinds) == 1 else {"enum": values}, read
    )


def union_shape(options: list[Shape]) -> Shape:
    def read(value: Any) -> Any:
        problems = []
        # The option of the value's own type goes first, so that "1" stays text in `int | str`.
        own = SCALARS.get(type(value))
        for option in sorted(options, key=lambda option: option.schema.get("type") != own):
            try:
                return option.read(value)
            except (ValueError, ArithmeticError) as problem:
                problems.append(str(problem))
        raise ValueError("; or ".join(problems))

    return Shape({"anyOf": [option.schema for option in options]}, read)


def list_shape(item: Shape, container: Any) -> Shape:
    return Shape(
        {"type": "array", "items": item.schema},
        lambda value: container(map(item.read, expected(list, value, "array"))),
    )


def tuple_shape(items: list[Shape]) -> Shape:
    def read(value: Any) -> Any:
        if len(expected(list, value, "array")) != len(items):
            raise ValueError(f"expected {len(items)} items")
        return tuple(item.read(part) for item, part in zip(items, value))

    sizes = {"minItems": len(items), "maxItems": len(items)}
    return Shape({"type": "array", "items": union_shape(items).schema, **sizes}, read)


def mapping_shape(key: Shape, item: Shape) -> Shape:
    def read(value: Any) -> Any:
        return {key.read(k): item.read(v) for k, v in expected(dict, value, "object").items()}

    return Shape({"type": "object", "additionalProperties": item.schema or True}, read)


def record_shape(fields: dict[str, Shape], required: list[str], is_open: bool) -> Shape:
    def read(value: Any) -> Any:
        given = dict(expected(dict, value, "object"))
        for name in required:
            if name not in given:
                raise ValueError(f"`{name}` is missing")
        for name, item in given.items():
            if name not in fields and not is_open:
                raise ValueError(f"`{name}` is unknown; the names are {json.dumps(list(fields))}")
            try:
                given[name] = fields.get(name, Shape({})).read(item)
            except (ValueError, ArithmeticError) as problem:
                raise ValueError(f"`{name}`: {problem}") from None
        return given

    properties = {name: field.schema for name, field in fields.items()}
    return Shape({"type": "object", "properties": properties, "required": required}, read)
