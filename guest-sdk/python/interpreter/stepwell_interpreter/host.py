"""The SDK's `Host`, on the generated bindings."""

import json

from componentize_py_types import Err
from wit_world.imports import context
from wit_world.imports.types import Event

from stepwell import CallInfo, Failure

CHANGES = {
    "set": context.Change_Set,
    "delete": lambda _: context.Change_Delete(),
    "add": context.Change_Add,
    "append": context.Change_Append,
    "merge": context.Change_Merge,
}


def ask(function, *arguments):
    try:
        return function(*arguments)
    except Err as error:
        refusal = error.value
    details = refusal.details and json.loads(refusal.details)
    raise Failure(refusal.kind, refusal.message, retryable=refusal.retryable, details=details)


class Host:
    def get(self, path):
        return ask(context.get, list(path))

    def update(self, path, change, value):
        ask(context.update, list(path), CHANGES[change](value))

    def send(self, event, step):
        ask(context.send, Event(*event), step)

    def publish(self, event):
        ask(context.publish, Event(*event))

    def collect(self, kinds, buffer):
        events = ask(context.collect, kinds, buffer)
        return None if events is None else [(event.kind, event.payload) for event in events]

    def wait(self, kinds, matching, prompt, timeout_ms, by_id):
        event = ask(context.wait, context.WaitRequest(kinds, matching, prompt and Event(*prompt), timeout_ms, by_id))
        return event and (event.kind, event.payload)

    def call(self, name, method, arguments):
        return ask(context.call, name, method, arguments)

    def info(self):
        info = context.info()
        return CallInfo(info.run, info.id, info.attempt)

    def settings(self):
        return context.settings()
