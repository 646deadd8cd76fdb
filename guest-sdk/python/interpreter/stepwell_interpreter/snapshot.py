"""The work that is done once, at build time, so that no call has to do it."""

import importlib
import io
import os
import sys
from datetime import datetime

from wit_world.imports.types import Event

from . import chance, errors, handler, heap, library

BAKED = os.path.dirname(os.path.dirname(__file__)) + "/baked"

# None of these may use the shared generator of `random`, which is seeded only when a script imports it.
COMMON = """
    _strptime ast base64 bisect calendar collections contextlib copy csv dataclasses datetime decimal difflib
    encodings.ascii encodings.cp1252 encodings.idna encodings.latin_1 encodings.unicode_escape encodings.utf_16
    encodings.utf_8_sig enum fnmatch fractions functools glob graphlib hashlib heapq hmac html html.parser io ipaddress
    itertools json logging math operator pathlib pprint re secrets shlex string struct textwrap time tokenize tomllib
    traceback typing unicodedata urllib.parse uuid xml.etree.ElementTree zlib __future__
"""

# The toolchain imports these after us, when its folders have left `sys.path`.
TOOLCHAIN = ["componentize_py_async_support"]

REHEARSAL = """
from stepwell import Context, Event, StartEvent, StopEvent, Workflow, step

class Tick(Event):
    n: int
    tags: list[str] = []

@step
def begin(start: StartEvent) -> Tick:
    return Tick(n=start.get("n", 0))

class Flow(Workflow):
    @step(workers=1)
    async def tick(self, ctx: Context, tick: Tick) -> Tick | StopEvent:
        return Tick(n=tick.n - 1) if tick.n else StopEvent(result=[tick.n])
"""

CHECK_REHEARSAL = """
def validate(doc):
    if doc["data"]["port"] < 1024:
        yield {"rule": "port", "message": "too low", "at": ["port"]}
"""


def rehearse():
    """Fills caches and lets CPython specialise the SDK's bytecode, which would otherwise dirty pages in each call."""
    for n in range(64):
        documents = Event("Documents", f'{{"doc":{{"path":"a","data":{{"port":{n * 32}}}}}}}')
        handler.run(handler.load(CHECK_REHEARSAL, "rehearsal.py"), "validate", [documents])
        names = handler.load(REHEARSAL, "rehearsal.py")
        handler.run(names, "begin", [Event("StartEvent", '{"n":1}')])
        handler.run(names, "tick", [Event("Tick", f'{{"n":{n % 2}}}')])
    handler.describe(names)
    try:
        handler.run(names, "begin", [Event("StartEvent", '{"n":"one"}')])
    except ValueError as error:
        errors.report(error)
    datetime.strptime("2000 +0000", "%Y %z")
    errors.sources.clear()
    del sys.modules[handler.MODULE]


def bake():
    own = library.Library()
    for name, path, source, is_package in library.walk(f"{BAKED}/modules"):
        errors.sources[path] = source
        own.add(name, path, source, is_package)
    sys.meta_path.insert(-1, own)
    (name,) = os.listdir(f"{BAKED}/script")
    try:
        handler.baked = handler.load(library.read(f"{BAKED}/script/{name}"), name)
    except BaseException as error:
        print(f"<script-error>\n{errors.report(error)}\n</script-error>", file=sys.stderr, flush=True)
        raise


def prepare():
    sys.dont_write_bytecode = True
    for name in COMMON.split() + TOOLCHAIN:
        importlib.import_module(name)
    library.keep_standard_library()
    rehearse()
    chance.hide()
    sys.path[:] = ["/packages"]
    # A trap ends an execution at once, so nothing may wait in a buffer.
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    sys.stdout = sys.__stdout__ = unbuffered(1)
    sys.stderr = sys.__stderr__ = unbuffered(2)
    if os.path.isdir(BAKED):
        bake()
    sys.path_importer_cache.clear()
    chance.before_snapshot()
    heap.settle()


def unbuffered(descriptor):
    raw = io.FileIO(descriptor, "w", closefd=False)
    return io.TextIOWrapper(raw, encoding="utf-8", errors="backslashreplace", write_through=True)
