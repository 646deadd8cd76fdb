"""A script is compiled once, while it is described. The host keeps the bytecode for its calls."""

import marshal

from wit_world.imports import context

# The host takes this much at once under any limit.
PIECE = 32 * 1024


def of(source, name):
    return compile(source.removeprefix("\ufeff"), name, "exec", dont_inherit=True)


def handed_over(source, name):
    code = of(source, name)
    try:
        dumped = marshal.dumps(code)
    except ValueError:
        return code  # It is nested too deeply to be kept.
    for start in range(0, len(dumped), PIECE):
        context.add_compiled(dumped[start : start + PIECE])
    return code


def taken_back(source, name):
    dumped = context.compiled()
    return of(source, name) if dumped is None else marshal.loads(dumped)
