"""Lays out the heap for the snapshot. A call pays for each page that it writes to, so its objects should lie together."""

import gc
from itertools import repeat

SMALLEST_CHUNK = 16
WIDE_ENOUGH = 64 * 1024
MOST_PLUGS = 400_000

plugs = []


def settle():
    """Fills the small holes that the build left all over the heap. The allocator uses the smallest hole first."""
    plugs.extend(repeat(None, MOST_PLUGS))
    gc.collect()
    gc.freeze()
    last = run = 0
    for index in range(MOST_PLUGS):
        plugs[index] = plug = object()
        run = run + 1 if 0 < id(plug) - last <= 4 * SMALLEST_CHUNK else 0
        last = id(plug)
        if run * SMALLEST_CHUNK >= WIDE_ENOUGH:
            break
    gc.freeze()
