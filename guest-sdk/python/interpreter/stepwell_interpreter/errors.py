"""Exceptions as step failures."""

import linecache
import sys
import traceback

from wit_world.imports import types

from stepwell import Failure
from stepwell._data import to_json

OURS = __file__.removesuffix("_interpreter/errors.py")
HIDDEN = (f"{OURS}/", f"{OURS}_interpreter/", "<frozen importlib", "/python/asyncio/", "/world/")

sources = {}
"""The text of each file that is not there to be read, by its name in tracebacks."""


def failure_of(error):
    if not isinstance(error, Failure):
        return types.Failure("error", valid(report(error)), True, None)
    # Its message is the author's or the host's own wording, so the place goes to the log.
    print(report(error), file=sys.__stderr__)
    try:
        details = None if error.details is None else to_json(error.details)
    except TypeError, ValueError:
        details = to_json(valid(repr(error.details)))
    return types.Failure(valid(error.kind), valid(error.message), bool(error.retryable), details)


def valid(text):
    return str(text).encode(errors="backslashreplace").decode()


def own_frames(stack):
    """Without the SDK's frames, and those of the standard library that the SDK called."""
    hidden = False
    for frame in stack:
        hidden = frame.filename.startswith(HIDDEN) or (hidden and frame.filename.startswith("/python/"))
        if not hidden:
            yield frame


def report(error):
    """`Type: text`, and then the traceback with the script's frames alone."""
    for name, source in sources.items():
        linecache.cache[name] = (len(source), None, [line + "\n" for line in source.split("\n")], name)
    whole = traceback.TracebackException.from_exception(error)
    parts = [whole]
    while parts:
        part = parts.pop()
        part.stack[:] = list(own_frames(part.stack))
        if part.exc_type_str.startswith(("stepwell.", "__steps__.")):
            part.exc_type_module = "builtins"
        parts += [other for other in (part.__cause__, part.__context__, *(part.exceptions or ())) if other]
    ending = list(whole.format_exception_only())
    # A syntax error's lines begin with its place, indented.
    first = next(index for index, line in enumerate(ending) if not line.startswith(" "))
    lines = list(whole.format())
    if lines[-len(ending) :] == ending:
        del lines[len(lines) - len(ending) + first :]
    return "".join(ending[first:] + lines).rstrip()
