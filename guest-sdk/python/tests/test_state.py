"""The state, and values that are changed in place."""

import pytest

from stepwell import Context, Data, Failure, Field, StartEvent, step
from stepwell.testing import TestContext


def test_each_kind_of_change():
    ctx = TestContext(state={"gone": 1})
    ctx.add(["totals", "sum"], 2)
    ctx.append("seen", 1)
    ctx.merge("totals", {"n": 1})
    ctx.set("a.b", None)
    ctx.delete("gone")
    assert ctx.state == {"totals": {"sum": 2, "n": 1}, "seen": [1], "a.b": None}
    assert (ctx.get("a.b", 5), ctx.get("gone", 5)) == (None, 5)
    with pytest.raises(Failure, match="does not fit"):
        ctx.add("seen", 1)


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
