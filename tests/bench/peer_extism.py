"""Prints the seconds that Extism takes for one isolated call: a new plugin from a compiled one, with fuel on.

    peer_extism.py PLUGIN N

Each call is given what the last returned, as in `loop`. It drives the C library directly, and takes off the time of
as many crossings into it that do nothing, so that Python's share is not counted against Extism.
"""

import json
import sys
import time
from pathlib import Path

from extism_sys import ffi, lib  # type: ignore[import-not-found]

BODY = "x" * 200
FUEL = 10_000_000_000
CROSSINGS = 5


def main() -> None:
    wasm, n = Path(sys.argv[1]).read_bytes(), int(sys.argv[2])
    error = ffi.new("char **")
    compiled = lib.extism_compiled_plugin_new_with_fuel_limit(wasm, len(wasm), ffi.NULL, 0, False, FUEL, error)
    if not compiled:
        sys.exit(ffi.string(error[0]).decode())
    new, call, free = lib.extism_plugin_new_from_compiled, lib.extism_plugin_call, lib.extism_plugin_free
    data, length = lib.extism_plugin_output_data, lib.extism_plugin_output_length

    def hops(count: int) -> float:
        event = json.dumps({"value": count, "body": BODY}).encode()
        started = time.perf_counter()
        for _ in range(count):
            plugin = new(compiled, error)
            if not plugin or call(plugin, b"hop", event, len(event)):
                sys.exit(ffi.string(lib.extism_plugin_error(plugin) if plugin else error[0]).decode())
            event = ffi.buffer(data(plugin), length(plugin))[:]
            free(plugin)
        seconds = time.perf_counter() - started
        if json.loads(event) != {"value": 0, "body": BODY}:
            sys.exit(f"wrong result: {event!r}")
        return seconds

    hops(100)
    seconds = hops(n)
    idle = new(compiled, error)
    started = time.perf_counter()
    for _ in range(n * CROSSINGS):
        length(idle)
    print((seconds - (time.perf_counter() - started)) / n)


if __name__ == "__main__":
    main()
