"""Typed fields, their JSON form and their schemas."""

import enum
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal, TypedDict

import pytest

from stepwell import Data, Event, Field, StopEvent
from stepwell._events import decode, encode
from stepwell._schema import schema_of


class Level(enum.Enum):
    LOW = "low"
    HIGH = "high"


@dataclass
class Place:
    line: int
    file: str = "main.tf"


class Extra(TypedDict, total=False):
    note: str


class Tree(Data):
    children: list["Tree"] = Field(default_factory=list)


class Finding(Event):
    level: Level
    places: list[Place]


class Dated(Finding):
    day: date | None = None
    cost: Decimal = Decimal(0)
    counts: dict[int, float] = Field(default_factory=dict)
    span: tuple[int, str] = (0, "")
    mode: Literal["a", "b"] = "a"
    tags: set[str] = Field(default=set(), max_length=2)
    extra: Extra | None = None
    tree: Tree | None = None


def test_every_field_comes_back_from_json_with_its_type():
    event = Dated(
        level="high",
        places=[{"line": 3}],
        day="2020-02-29",
        cost="1.10",
        counts={1: 2},
        span=[1, "x"],
        tags=["b", "a"],
        extra={},
        tree={"children": [{}]},
    )
    back = decode(encode(event), [Finding, Dated])
    assert back == event
    assert (back.level, back.places, back.day) == (Level.HIGH, [Place(3)], date(2020, 2, 29))
    assert (str(back.cost), back.counts, back.span, back.tags) == ("1.10", {1: 2.0}, (1, "x"), {"a", "b"})
    assert (back.extra, back.tree) == ({}, Tree(children=[Tree()]))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"level": "middle"}, "field `level` of `Dated`: expected Level, got 'middle'"),
        ({"places": [{"line": True}]}, "field `line` of `Place`: expected int, got True"),
        ({"places": [{}]}, "`Place` needs the field `line`"),
        ({"day": "soon"}, "expected date"),
        ({"span": [1]}, "field `span`"),
        ({"mode": "c"}, "field `mode`"),
        ({"tags": ["a", "b", "c"]}, "outside max_length=2"),
    ],
)
def test_a_field_that_does_not_fit_is_named(fields, message):
    with pytest.raises(ValueError, match=message):
        Dated(**{"level": "low", "places": [], **fields})


def test_a_mutable_default_is_not_shared():
    Dated(level="low", places=[]).tags.add("mine")
    assert Dated(level="low", places=[]).tags == set()


def test_an_event_keeps_fields_that_it_does_not_declare():
    event = decode(encode(Finding(level="low", places=[], more=1)), [Finding])
    assert (event.more, event["more"], event.get("less", 2)) == (1, 1, 2)


def test_a_subclass_of_a_built_in_kind_has_only_its_own_fields():
    class Total(StopEvent, kind="total"):
        words: int

    assert encode(Total(words=1)) == ("total", '{"words":1}')
    assert encode(StopEvent()) == ("StopEvent", '{"result":null}')


def test_a_schema_has_inherited_fields_bounds_and_recursion():
    schema = schema_of(Dated)
    assert schema["required"] == ["level", "places"]
    assert schema["properties"]["level"] == {"type": "string", "enum": ["low", "high"]}
    assert schema["properties"]["tags"] == {"type": "array", "items": {"type": "string"}, "maxItems": 2, "default": []}
    assert schema["$defs"]["Tree"]["properties"]["children"]["items"] == {"$ref": "#/$defs/Tree"}
