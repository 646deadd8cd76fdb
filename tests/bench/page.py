"""How quick the page is on a long run. Give it the link that `stepwell serve` prints for the guest `bench`."""

import shutil
import statistics
import sys
import time
from collections.abc import Callable

from playwright.sync_api import Page, expect, sync_playwright

CALLS = 100_000

SCROLL = """async () => {
    const list = document.querySelector("[role=listbox]");
    const frames = [];
    for (let step = 0, last = await new Promise(requestAnimationFrame); step < 200; step++) {
        list.scrollTop = ((step * 0.618) % 1) * list.scrollHeight;
        const now = await new Promise(requestAnimationFrame);
        frames.push(now - last);
        last = now;
    }
    return frames;
}"""


def timed(name: str, work: Callable[[], object]) -> None:
    began = time.perf_counter()
    work()
    print(f"{name}: {time.perf_counter() - began:.2f} s")


def measure(page: Page, link: str) -> None:
    rows, call = page.get_by_role("listbox").get_by_role("option"), page.get_by_role("region", name="Input")
    page.goto(link)
    page.get_by_role("link", name="bench").click()
    page.get_by_label("n", exact=True).fill(str(CALLS - 1))
    page.get_by_label("size").fill("0")
    page.get_by_role("button", name="Start run").click()
    last = page.locator(f"[aria-posinset='{CALLS}']")
    timed("run it while watching", last.wait_for)
    page.reload()
    timed("open it: first rows", rows.first.wait_for)
    timed("open it: the rest", last.wait_for)
    frames = sorted(page.evaluate(SCROLL))
    print(f"frames while jumping about: median {statistics.median(frames):.0f} ms, 99% {frames[-2]:.0f} ms")
    for name, key, text in [
        ("first", "Home", "Begin"),
        ("last", "End", "value1body"),
        ("one before", "ArrowUp", "value2body"),
    ]:
        page.get_by_role("listbox").press(key)
        page.keyboard.press("Enter")
        timed(f"open the call: {name}", call.get_by_text(text).first.wait_for)
    timed(
        "filter", lambda: (page.get_by_label("Step", exact=True).select_option("begin"), expect(rows).to_have_count(1))
    )
    session = page.context.new_cdp_session(page)
    session.send("HeapProfiler.collectGarbage")
    print(f"JavaScript heap: {session.send('Runtime.getHeapUsage')['usedSize'] / 2**20:.0f} MiB")


with sync_playwright() as playwright:
    tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
    tab.set_default_timeout(600_000)
    measure(tab, sys.argv[1])
