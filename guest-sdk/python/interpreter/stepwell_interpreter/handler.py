"""The component's exports."""

import sys
from types import ModuleType

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import handler as wit
from wit_world.imports import context
from wit_world.imports.types import Event

from stepwell import Context, Failure, _check
from stepwell._data import to_json
from stepwell._describe import Description
from stepwell._events import decode, encode
from stepwell._script import steps_of
from stepwell._signature import Signature, name_of_step

from . import bytecode, chance, errors, loop
from .host import Host

MODULE = "__steps__"
TRIGGERS = {"any": wit.Trigger_Any, "all": wit.Trigger_All, "batch": wit.Trigger_Batch}
HOST = Host()

baked = None
"""The names of a script that ran before the snapshot."""


def load(source, name, code_of=bytecode.of):
    """Runs a script's top level, and gives its names."""
    errors.sources[name] = source
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = name
    exec(code_of(source, name), module.__dict__)  # noqa: S102
    return module.__dict__


def script(code_of):
    chance.begin_call()
    if baked is not None:
        return baked
    source = context.source()
    if source is None:
        raise Failure("no-script", "this is the Python interpreter; load a `.py` file instead", retryable=False)
    return load(source, context.source_name(), code_of)


def describe_check(names):
    step = wit.StepInfo(_check.STEP, "", wit.Trigger_Any([_check.TAKES]), [_check.EMITS], [], [], "{}")
    # They have no schemas, which would be checked for every document.
    events = [wit.EventInfo(_check.TAKES, wit.Role.START, "{}"), wit.EventInfo(_check.EMITS, wit.Role.STOP, "{}")]
    return wit.Description([step], events, to_json(_check.options_of(names)))


def describe(names):
    chosen = steps_of(names, HOST.settings)
    if not chosen and _check.is_check(names):
        return describe_check(names)
    found = Description(chosen, names.get("__doc__"))
    steps = [
        wit.StepInfo(
            step.name,
            step.doc,
            TRIGGERS[step.trigger](step.takes),
            step.emits,
            step.fans_out,
            step.awaits,
            to_json(step.options),
        )
        for step in found.steps
    ]
    events = [wit.EventInfo(kind, wit.Role[role.upper()], to_json(rest)) for kind, role, rest in found.events.values()]
    return wit.Description(steps, events, to_json(found.options))


def run(names, name, events):
    chosen = steps_of(names, HOST.settings)
    if not chosen and name == _check.STEP:
        return wit.Output_One(Event(_check.EMITS, _check.call(names, events[0].payload, HOST.settings, loop.drive)))
    for step in chosen:
        if name_of_step(step) == name:
            break
    else:
        raise Failure("unknown-step", f"this component has no step `{name}`", retryable=False)
    signature = Signature(step)
    kinds = [kind for kinds in signature.takes for kind in kinds]
    inputs = [decode((event.kind, event.payload), kinds) for event in events]
    output = signature.call(Context(HOST, signature.model), inputs, loop.drive)
    if output is None:
        return wit.Output_Nothing()
    if isinstance(output, list):
        return wit.Output_Batch([Event(*encode(event)) for event in output])
    return wit.Output_One(Event(*encode(output)))


def guarded(code_of, work, *arguments):
    try:
        return work(script(code_of), *arguments)
    except BaseException as error:  # noqa: BLE001 - whatever a script raises is its failure
        failure = errors.failure_of(error)
    raise Err(failure)


class Handler(exports.Handler):
    def describe(self):
        return guarded(bytecode.handed_over, describe)

    def run(self, step, events):
        return guarded(bytecode.taken_back, run, step, events)
