"""Classes with typed fields, and how values of a declared type pass to and from JSON."""

import copy
import dataclasses
import datetime
import decimal
import enum
import json
import operator
import pathlib
import re
import typing
import uuid
from collections import abc
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, get_args, get_origin

from ._failure import Misfit
from ._hints import choices, hints_of, name_of, plain

if TYPE_CHECKING:
    from typing_extensions import Self, dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda cls: cls


SEQUENCES: dict[Any, Any] = {list: list, abc.Sequence: list, set: set, frozenset: frozenset, tuple: tuple}
MAPPINGS = (dict, abc.Mapping)
# Types that are strings in JSON, and how each is read.
TEXTS: dict[Any, Callable[[str], Any]] = {
    datetime.datetime: lambda text: datetime.datetime.fromisoformat(text.replace("Z", "+00:00")),
    datetime.date: datetime.date.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
    decimal.Decimal: decimal.Decimal,
    uuid.UUID: uuid.UUID,
    pathlib.Path: pathlib.Path,
}
_BOUNDS: dict[str, Callable[[Any, Any], Any]] = {
    "ge": operator.ge,
    "gt": operator.gt,
    "le": operator.le,
    "lt": operator.lt,
    "min_length": lambda value, bound: len(value) >= bound,
    "max_length": lambda value, bound: len(value) <= bound,
    "pattern": lambda value, bound: re.search(bound, value),
}


class FieldInfo:
    """What is known of a field besides its type. A `default` of `...` means none."""

    def __init__(
        self,
        default: Any = ...,
        factory: Callable[[], Any] | None = None,
        description: str | None = None,
        bounds: dict[str, Any] | None = None,
    ) -> None:
        self.default = default
        self.factory = factory
        self.description = description
        self.bounds = bounds or {}

    @property
    def required(self) -> bool:
        return self.default is ... and self.factory is None


def Field(
    default: Any = ...,
    *,
    default_factory: Callable[[], Any] | None = None,
    description: str | None = None,
    **bounds: Any,
) -> Any:
    """Describes a field. The bounds are `ge`, `gt`, `le`, `lt`, `min_length`, `max_length` and `pattern`."""
    for name in bounds.keys() - _BOUNDS.keys():
        raise TypeError(f"`Field` has no option `{name}`; its bounds are {', '.join(_BOUNDS)}")
    return FieldInfo(default, default_factory, description, bounds)


Fields = dict[str, tuple[Any, FieldInfo]]
_REQUIRED = FieldInfo()
_known: dict[type, Fields] = {}


def fields_of(cls: Any) -> Fields:
    """The fields of a `Data` class, a dataclass or a `TypedDict`. Found on first use, as each call defines all anew."""
    fields = _known.get(cls)
    if fields is None:
        fields = _known[cls] = _data_fields(cls) if issubclass(cls, Data) else _foreign_fields(cls)
    return fields


def _data_fields(cls: type) -> Fields:
    # A built-in event's fields are its own: its subclasses take only its role.
    fields: Fields = dict(cls.__dict__.get("__own_fields__", ()))
    for base in cls.__mro__[-2::-1]:
        if base is Data or "__own_fields__" in base.__dict__:
            continue
        for name, hint in hints_of(base).items():
            if name[0] != "_" and (type(hint) is type or ClassVar not in (hint, get_origin(hint))):
                fields[name] = (hint, _REQUIRED)
        for name, (hint, _) in fields.items():
            if name in base.__dict__:
                given = base.__dict__[name]
                fields[name] = (hint, given if isinstance(given, FieldInfo) else FieldInfo(given))
    return fields


def _foreign_fields(cls: Any) -> Fields:
    hints = typing.get_type_hints(cls)
    if typing.is_typeddict(cls):
        return {name: (hint, FieldInfo(... if name in cls.__required_keys__ else None)) for name, hint in hints.items()}
    missing = dataclasses.MISSING
    return {
        field.name: (
            hints[field.name],
            FieldInfo(
                ... if field.default is missing else field.default,
                None if field.default_factory is missing else field.default_factory,
            ),
        )
        for field in dataclasses.fields(cls)
        if field.init
    }


def has_fields(hint: Any) -> bool:
    return isinstance(hint, type) and (
        issubclass(hint, Data) or dataclasses.is_dataclass(hint) or typing.is_typeddict(hint)
    )


@dataclass_transform(kw_only_default=True, field_specifiers=(Field,))
class Data:
    """A record with typed fields, for use inside an event or as the state. Fields are checked when it is made."""

    def __init__(self, /, **values: Any) -> None:
        self.__dict__.update(_fit_fields(type(self), values))

    def model_dump(self) -> dict[str, Any]:
        """Its JSON form, as a `dict`."""
        fields: dict[str, Any] = json.loads(to_json(self))
        return fields

    @classmethod
    def model_validate(cls, value: Any) -> "Self":
        """Makes one from its JSON form."""
        made: Self = fit(cls, value)
        return made

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.__dict__ == self.__dict__

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.__dict__.items())})"


def _fit_fields(cls: Any, values: dict[str, Any]) -> dict[str, Any]:
    fitted = {}
    for name, (hint, info) in fields_of(cls).items():
        if name in values:
            try:
                value = fitted[name] = fit(hint, values[name])
                for bound, limit in info.bounds.items():
                    if value is not None and not _BOUNDS[bound](value, limit):
                        raise Misfit(f"{value!r:.80} is outside {bound}={limit!r}")
            except Misfit as misfit:
                raise Misfit(f"field `{name}` of `{cls.__name__}`: {misfit}") from None
        elif info.required:
            raise Misfit(f"`{cls.__name__}` needs the field `{name}`")
        else:
            fitted[name] = info.factory() if info.factory else copy.deepcopy(info.default)
    for name, value in values.items():
        fitted.setdefault(name, value)
    return fitted


def fit(hint: Any, value: Any) -> Any:
    """`value` as a `hint`, given as one or in its JSON form."""
    if type(value) is hint or hint is Any or hint is object:
        return value
    options = choices(hint)
    if len(options) == 1:
        return _fit_one(options[0], value)
    if type(value) in options:
        return value
    misfits = []
    for option in options:
        try:
            return _fit_one(option, value)
        except Misfit as misfit:
            if option is not type(None):
                misfits.append(str(misfit))
    raise Misfit("; or ".join(misfits))


def _fit_one(hint: Any, value: Any) -> Any:
    if type(value) is hint or hint is Any or hint is object:
        return value
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is typing.Literal:
        for option in arguments:
            if option == value and isinstance(option, bool) == isinstance(value, bool):
                return option
    elif origin in SEQUENCES:
        if isinstance(value, (list, tuple, set, frozenset)):
            if origin is not tuple or not arguments or arguments[-1] is ...:
                return SEQUENCES[origin](fit(arguments[0] if arguments else Any, item) for item in value)
            if len(value) == len(arguments):
                return tuple(map(fit, arguments, value))
    elif origin in MAPPINGS:
        if isinstance(value, abc.Mapping):
            keys, items = arguments or (Any, Any)
            return {_fit_key(keys, key): fit(items, item) for key, item in value.items()}
    elif typing.is_typeddict(hint):
        if isinstance(value, dict):
            return {name: item for name, item in _fit_fields(hint, value).items() if name in value}
    elif hint in (int, float):
        if isinstance(value, (int, float)) and not isinstance(value, bool) and (hint is float or value % 1 == 0):
            return hint(value)
    elif not isinstance(origin, type):
        raise TypeError(f"`{name_of(hint)}` has no JSON form")
    elif isinstance(value, origin):
        return value
    elif isinstance(value, dict) and issubclass(origin, dict):
        return origin(value)
    elif isinstance(value, dict) and issubclass(origin, Data):
        made = object.__new__(origin)
        made.__dict__.update(_fit_fields(origin, value))
        return made
    elif isinstance(value, dict) and dataclasses.is_dataclass(origin):
        fitted = _fit_fields(origin, value)
        return origin(**{name: fitted[name] for name in fields_of(origin)})
    elif issubclass(origin, enum.Enum) or (hint in TEXTS and isinstance(value, str)):
        try:
            return TEXTS.get(hint, hint)(value)
        except (ValueError, ArithmeticError):
            pass
    raise Misfit(f"expected {name_of(hint)}, got {value!r:.80}")


def _fit_key(hint: Any, key: Any) -> Any:
    is_number = plain(hint) is int and isinstance(key, str) and key.removeprefix("-").isdecimal()
    return int(key) if is_number else fit(hint, key)


def _json_form(value: Any) -> Any:
    if isinstance(value, Data):
        return value.__dict__
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (set, frozenset)):
        try:
            return sorted(value)
        except TypeError:
            return sorted(value, key=to_json)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (decimal.Decimal, uuid.UUID, pathlib.PurePath)):
        return str(value)
    if isinstance(value, abc.Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise Misfit(f"the type `{type(value).__name__}` has no JSON form")


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_json_form).encode


def to_json(value: Any) -> str:
    text = _encode(value)
    if not text.isascii():
        text.encode()  # A lone surrogate raises here, where it has a traceback, and not in the bindings.
    return text
