"""The floor for Python: CPython with no SDK, which runs the script that the host gives it."""

import json

from wit_world import exports
from wit_world.exports.handler import Output_One
from wit_world.imports import context
from wit_world.imports.types import Event


class Handler(exports.Handler):
    def describe(self):
        raise NotImplementedError

    def run(self, step, events):
        names = {}
        exec(context.source(), names)  # noqa: S102
        kind, payload = names[step](json.loads(events[0].payload))
        return Output_One(Event(kind, json.dumps(payload, separators=(",", ":"))))
