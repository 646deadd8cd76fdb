"""Runs the check of `guests/check.py` on each file of a folder, in a new pydantic-monty session each."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydantic_monty import Monty

# Monty has no generators.
CHECK = """
def validate(doc):
    found = []
    for index, service in enumerate(doc["data"]["services"]):
        if service["port"] < 1024:
            at = ["services", index, "port"]
            found.append({"rule": "privileged-port", "message": "use a port above 1023", "at": at})
    return found
validate(doc)
"""


def check(pool: Monty, path: Path) -> int:
    text = path.read_text()
    with pool.checkout() as session:
        return len(session.feed_run(CHECK, inputs={"doc": {"path": str(path), "text": text, "data": json.loads(text)}}))


def main() -> None:
    began = time.perf_counter()
    with Monty() as pool, ThreadPoolExecutor(os.cpu_count()) as threads:
        findings = sum(threads.map(lambda path: check(pool, path), Path(sys.argv[1]).iterdir()))
    print(json.dumps([findings, time.perf_counter() - began]))


if __name__ == "__main__":
    main()
