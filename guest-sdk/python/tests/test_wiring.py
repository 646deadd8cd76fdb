"""What annotations and options tell the host."""

from __future__ import annotations

import pytest

from stepwell import Context, Data, Event, Retry, StartEvent, StopEvent, Workflow, step
from stepwell._describe import Description
from stepwell._script import steps_of


class A(Event): ...


class B(A): ...


class Tally(Data):
    count: int = 0


class Base(Workflow):
    @step(num_workers=2, asks=True, retry=Retry(delay=0.25))
    async def begin(self, ctx: Context[Tally], ev: StartEvent) -> list[A | B] | StopEvent | None: ...

    @step
    def end(self, ev: A) -> StopEvent: ...


class Flow(Base):
    @step
    def end(self, events: list[A | B]) -> StopEvent: ...


def test_a_workflow_class_is_wired_by_its_annotations():
    found = Description(steps_of({"Workflow": Workflow, "Base": Base, "Flow": Flow}, str))
    begin, end = found.steps
    assert begin[2:7] == (
        "any",
        ["StartEvent"],
        ["StopEvent", "InputRequiredEvent"],
        ["A", "B"],
        ["HumanResponseEvent"],
    )
    assert begin.options == {"workers": 2, "retry": {"attempts": 3, "delay": "250ms"}}
    assert (end.trigger, end.takes) == ("batch", ["A", "B"])
    assert found.events["B"].options["extends"] == ["A"]
    assert found.options["state_schema"]["title"] == "Tally"


def test_the_settings_may_choose_the_steps():
    names = {"Flow": Flow, "STEPS": lambda settings: [Base] if settings["plain"] else []}
    assert [info.trigger for info in Description(steps_of(names, lambda: '{"plain": true}')).steps] == ["any", "any"]


def unannotated(ev) -> None: ...
def no_result(ev: A): ...
def no_event(ctx: Context) -> None: ...
def gives_text(ev: A) -> str: ...
def mixed_join(a: A | B, b: B) -> None: ...


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (unannotated, "parameter `ev` needs an annotation"),
        (no_result, "needs a return annotation"),
        (no_event, "must take an event"),
        (gives_text, "its result is `str`"),
        (mixed_join, "each parameter must be of one kind"),
    ],
)
def test_a_signature_that_cannot_be_wired_is_refused(function, message):
    with pytest.raises(TypeError, match=f"step `{function.__name__}`: .*{message}"):
        Description([step(function)])


def test_an_unknown_option_is_refused():
    with pytest.raises(TypeError, match="no option `worker`"):
        step(worker=1)
