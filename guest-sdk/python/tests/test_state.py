"""The state, and values that are changed in place."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest

from stepwell import Context, Data, Failure, Field, StartEvent, step
from stepwell.testing import TestContext

CASES = json.loads((Path(__file__).parents[2] / "state-changes.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_change_does_what_the_engines_does(case):
    ctx = TestContext(state=case["state"])
    with nullcontext() if "then" in case else pytest.raises(Failure, match="does not fit"):
        getattr(ctx, case["change"])(case["path"], *([case["value"]] if "value" in case else []))
    assert ctx.state == case.get("then", case["state"])


def test_null_is_a_value():
    ctx = TestContext(state={"a.b": None})
    assert (ctx.get("a.b", 5), ctx.get("gone", 5)) == (None, 5)


def test_a_change_in_place_shows_above_and_below_its_path():
    ctx = TestContext(state={"a": {"list": []}, "b": {"list": []}})
    ctx.get("a")["list"].append(1)
    ctx.get(["b", "list"]).append(2)
    assert (ctx.get(["a", "list"]), ctx.get("b")) == ([1], {"list": [2]})


def test_a_value_or_a_default_that_is_changed_in_place_is_set():
    ctx = TestContext(state={"seen": [1]})
    first, second = ctx.get("seen"), ctx.get("seen")
    first.append(2)
    second.append(3)
    ctx.get("new", {})["a"] = 1
    ctx.get("untouched", [])
    ctx.append("seen", 4)
    assert ctx.state == {"seen": [1, 2, 3, 4], "new": {"a": 1}}


def test_a_value_that_was_replaced_is_the_steps_own():
    ctx = TestContext(state={"queue": [1]})
    queue = ctx.get("queue")
    ctx.set("queue", [])
    queue.append(2)
    assert ctx.state == {"queue": []}


def test_a_change_in_place_that_would_undo_another_fails():
    ctx = TestContext(state={"seen": [1]})
    seen = ctx.get("seen")
    ctx.append("seen", 2)
    seen.append(3)
    with pytest.raises(Failure, match="changed in place"):
        ctx.get("seen")


class Tally(Data):
    count: int = 0
    names: list[str] = Field(default_factory=list)


def test_the_store_has_dotted_paths_and_a_typed_state():
    @step
    async def count(ctx: Context[Tally], _: StartEvent) -> None:
        assert await ctx.store.get("count") == 0
        async with ctx.store.edit_state() as state:
            state.count += 1
        (await ctx.store.get("names")).append("a")
        await ctx.store.set("deep.er", 1)
        await ctx.store.get("deep.est", default=None)

    ctx = TestContext()
    ctx.run(count, StartEvent())
    assert ctx.state == {"count": 1, "names": ["a"], "deep": {"er": 1}}
    with pytest.raises(ValueError, match="nothing at `absent`"):
        ctx.store.get("absent")
