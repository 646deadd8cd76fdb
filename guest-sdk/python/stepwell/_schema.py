"""JSON Schemas of declared types."""

import datetime
import enum
import inspect
import json
import uuid
from typing import Any, Literal, get_args, get_origin

from ._data import MAPPINGS, SEQUENCES, TEXTS, fields_of, has_fields, to_json
from ._hints import choices, name_of

Schema = dict[str, Any]

_SIMPLE = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_FORMATS = {datetime.datetime: "date-time", datetime.date: "date", uuid.UUID: "uuid"}
_KEYWORDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum", "pattern": "pattern"}
_LENGTHS = {"string": "Length", "array": "Items", "object": "Properties"}


def schema_of(cls: type) -> Schema:
    """The schema of a class with fields. The classes inside it go under `$defs`, so that they may be recursive."""
    builder = _Builder(cls)
    schema = builder.record(cls)
    return {**schema, "$defs": builder.definitions} if builder.definitions else schema


class _Builder:
    def __init__(self, root: type) -> None:
        self.references = {root: "#"}
        self.definitions: dict[str, Schema] = {}

    def record(self, cls: type) -> Schema:
        properties = {}
        for name, (hint, info) in fields_of(cls).items():
            try:
                schema = properties[name] = self.union(hint, info.bounds)
            except TypeError as error:
                raise TypeError(f"field `{name}` of `{cls.__name__}`: {error}") from None
            if info.description:
                schema["description"] = info.description
            if info.default is not ... and info.default is not None:
                schema["default"] = json.loads(to_json(info.default))
        record: Schema = {"title": cls.__name__, "type": "object", "properties": properties}
        if required := [name for name, (_, info) in fields_of(cls).items() if info.required]:
            record["required"] = required
        if cls.__doc__:
            record["description"] = inspect.cleandoc(cls.__doc__)
        return record

    def union(self, hint: Any, bounds: dict[str, Any] | None = None) -> Schema:
        options = [self.one(option) for option in choices(hint)]
        for option in options:
            for bound, limit in (bounds or {}).items():
                if bound in _KEYWORDS:
                    option[_KEYWORDS[bound]] = limit
                elif option.get("type") in _LENGTHS:
                    option[bound[:3] + _LENGTHS[option["type"]]] = limit
        if len(options) == 1:
            return options[0]
        if all(option.keys() == {"type"} for option in options):
            return {"type": list(dict.fromkeys(option["type"] for option in options))}
        return {"anyOf": options}

    def one(self, hint: Any) -> Schema:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hint is Any or hint is object:
            return {}
        if origin is Literal:
            return _one_of(arguments)
        if origin in _SIMPLE:
            return {"type": _SIMPLE[origin]}
        if origin in TEXTS:
            return {"type": "string", **({"format": _FORMATS[origin]} if origin in _FORMATS else {})}
        if origin is tuple and arguments and arguments[-1] is not ...:
            items = [self.union(argument) for argument in arguments]
            return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
        if origin in SEQUENCES:
            return {"type": "array", "items": self.union(arguments[0] if arguments else Any)}
        if origin in MAPPINGS:
            return {"type": "object", "additionalProperties": self.union(arguments[1] if arguments else Any)}
        if isinstance(origin, enum.EnumMeta):
            return _one_of(list(origin))
        if has_fields(origin):
            return {"$ref": self.reference(origin)}
        raise TypeError(f"`{name_of(hint)}` has no JSON form")

    def reference(self, cls: type) -> str:
        if cls not in self.references:
            name = cls.__name__ + (str(len(self.definitions)) if cls.__name__ in self.definitions else "")
            self.references[cls] = f"#/$defs/{name}"
            self.definitions[name] = {}
            self.definitions[name] = self.record(cls)
        return self.references[cls]


def _one_of(options: Any) -> Schema:
    values = json.loads(to_json(options))
    return {"type": "string", "enum": values} if all(isinstance(value, str) for value in values) else {"enum": values}
