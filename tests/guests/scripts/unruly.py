"""One step that does whatever the input's `do` names, well behaved or not."""

import asyncio
import importlib
import os
import sys

from stepwell import Context, Failure, StartEvent, StopEvent, step


def library(ctx, start):
    import ast
    import csv
    import dataclasses
    import datetime
    import decimal
    import gzip
    import hashlib
    import ipaddress
    import json
    import re
    import sqlite3
    import statistics
    import urllib.parse
    from xml.dom import minidom
    from xml.etree import ElementTree

    import tomllib

    @dataclasses.dataclass
    class Point:
        x: int

    return [
        re.findall(r"\d+", "a1 b22"),
        json.loads('{"a": [1]}'),
        next(csv.reader(['a,"b,c"'])),
        datetime.datetime.strptime("2020-02-28 +0000", "%Y-%m-%d %z") + datetime.timedelta(days=1),
        decimal.Decimal("0.1") + decimal.Decimal("0.2"),
        ipaddress.ip_network("10.0.0.0/30").num_addresses,
        ast.unparse(ast.parse("x=( 1+2 )")),
        hashlib.sha256(b"abc").hexdigest()[:8],
        tomllib.loads("a = 1"),
        ElementTree.fromstring("<a><b>c</b></a>").findtext("b"),
        minidom.parseString("<a/>").documentElement.tagName,
        urllib.parse.urlsplit("https://example.com/a?b").path,
        Point(1),
        ["é".encode(codec).hex() for codec in ("cp437", "utf-16-be", "gb18030")],
        gzip.decompress(gzip.compress(b"z")).decode(),
        statistics.median([1, 2, 9]),
        sqlite3.connect(":memory:").execute("select 6 * 7").fetchone(),
    ]


def unimportable(ctx, start):
    missing = []
    for name in sorted(sys.stdlib_module_names):
        try:
            if not name.startswith("_"):
                importlib.import_module(name)
        except ImportError:
            missing.append(name)
    return missing


def package(ctx, start):
    from shapes import square

    return square.area(start.side)


def divide(ctx, start):
    return 1 // start.by


def misuse(ctx, start):
    ctx.set("key", object())


def talk(ctx, start):
    print("to stdout é", end="")
    print(" and stderr", file=sys.stderr, end="")
    if start.then == "abort":
        os.abort()
    raise Failure("mine", "as I said", details={"n": 1})


def chance(ctx, start):
    import random
    import secrets
    import uuid

    drawn = [random.random(), uuid.uuid4(), secrets.token_hex()]
    if ctx.get("drawn") is None:
        ctx.set("drawn", drawn)
    ctx.sleep(0.001)
    return [ctx.get("drawn"), drawn]


def mutate(ctx, start):
    ctx.set("seen", [1])
    ctx.get("seen").append(2)
    ctx.sleep(0.001)
    ctx.get("seen").append(3)
    ctx.get("fresh", {})["a"] = 1


async def gather(ctx, start):
    async def later(n):
        await asyncio.sleep(n / 1000)
        return n

    async with asyncio.timeout(600):
        return await asyncio.gather(later(2), later(1), asyncio.to_thread(len, "abc"))


def spin(ctx, start):
    while True:
        pass


def hoard(ctx, start):
    kept = []
    while True:
        kept.append(bytearray(1 << 20))


def recurse(ctx, start):
    return recurse(ctx, start)


def recurse_in_c(ctx, start):
    nested = []
    for _ in range(100_000):
        nested = [nested]
    return repr(nested)


def leave(ctx, start):
    sys.exit(3)


def touch(ctx, start):
    try:
        with open(start.path, start.mode) as file:
            return file.read()
    except OSError as error:
        return type(error).__name__


@step
async def act(ctx: Context, start: StartEvent) -> StopEvent:
    result = globals()[start.do](ctx, start)
    return StopEvent(await result if asyncio.iscoroutine(result) else result)
