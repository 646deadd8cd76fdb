"""Steps as the `description` of the WIT has them."""

import inspect
from typing import Any, NamedTuple

from ._context import milliseconds
from ._events import Event, HumanResponseEvent, InputRequiredEvent, StartEvent
from ._schema import schema_of
from ._signature import Kinds, Signature, name_of_step
from ._steps import Retry


class StepInfo(NamedTuple):
    name: str
    doc: str
    trigger: str
    takes: list[str]
    emits: list[str]
    fans_out: list[str]
    awaits: list[str]
    options: dict[str, Any]


class EventInfo(NamedTuple):
    kind: str
    role: str
    options: dict[str, Any]


class Description:
    def __init__(self, steps: list[Any], doc: str | None = None) -> None:
        if not steps:
            raise TypeError(
                "the script has no steps and is not a check. For a step, put `@step` on a function or on a method of a "
                "`Workflow`. For a check, define `validate(doc)` or `validate_all(docs)`"
            )
        self.events: dict[str, EventInfo] = {}
        self.options: dict[str, Any] = {"doc": inspect.cleandoc(doc or "")}
        signatures = [Signature(step) for step in steps]
        self.steps = [self._step(signature) for signature in signatures]
        models = {signature.model for signature in signatures if signature.model}
        if len(models) > 1:
            raise TypeError(f"the state has one type, but steps name {sorted(model.__name__ for model in models)}")
        if models:
            self.options["state_schema"] = schema_of(models.pop())

    def _step(self, signature: Signature) -> StepInfo:
        options = dict(signature.function.__step__)
        options.pop("name", None)
        single, batch = signature.gives()
        single += [kind for hint in options.pop("sends", ()) for kind in signature.kinds(hint, "one of `sends`")]
        awaits = [kind for hint in options.pop("awaits", ()) for kind in signature.kinds(hint, "one of `awaits`")]
        if options.pop("asks", False):
            single.append(InputRequiredEvent)
            awaits.append(HumanResponseEvent)
        if "catches" in options:
            options["catches"] = [name_of_step(step) if callable(step) else step for step in options["catches"]]
        if isinstance(options.get("retry"), Retry):
            options["retry"] = _retry(options["retry"])
        return StepInfo(
            signature.name,
            inspect.cleandoc(signature.function.__doc__ or ""),
            "batch" if signature.is_batch else "all" if len(signature.takes) > 1 else "any",
            [name for kinds in signature.takes for name in self._names(kinds)],
            self._names(single),
            self._names(batch),
            self._names(awaits),
            options,
        )

    def _names(self, kinds: Kinds) -> list[str]:
        for kind in kinds:
            info = _event(kind)
            if self.events.setdefault(info.kind, info) != info:
                raise TypeError(f"two different classes are both the event `{info.kind}`; rename one")
        return list(dict.fromkeys(kind.__kind__ for kind in kinds))


def _event(cls: type[Event]) -> EventInfo:
    schema = schema_of(cls)
    if cls.__role__ == "start":
        schema["additionalProperties"] = cls is StartEvent or not schema["properties"]
    options = {
        "schema": schema,
        "extends": [base.__kind__ for base in cls.__mro__[1:] if issubclass(base, Event) and base is not Event],
        "by_id": cls.__by_id__,
        "answers": [answer.__kind__ for answer in cls.__answers__],
    }
    return EventInfo(cls.__kind__, cls.__role__, options)


def _retry(retry: Retry) -> dict[str, Any]:
    given = {name: value for name, value in retry._asdict().items() if value is not None}
    for name in ("delay", "max_delay", "within"):
        if not isinstance(given.get(name, ""), str):
            given[name] = f"{milliseconds(given[name])}ms"
    return given
