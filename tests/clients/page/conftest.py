"""A browser on the server that `PAGE_URL` and `PAGE_TOKEN` name. Every test also holds the page to its policy."""

import json
import os
import shutil
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from playwright.sync_api import expect, sync_playwright

URL, TOKEN = os.environ["PAGE_URL"], os.environ["PAGE_TOKEN"]
PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)


def api(path, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = Request(URL + path, data, {"Authorization": f"Bearer {TOKEN}"})
    with build_opener(ProxyHandler({})).open(request) as response:
        return json.load(response)


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "these tests need `chromium` on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def errors():
    """What the browser has complained of. A test takes out those that it expects."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def context(browser, errors):
    context = browser.new_context(base_url=URL, viewport={"width": 1400, "height": 900})
    context.set_default_timeout(PATIENCE)
    context.on("console", lambda message: message.type in ("error", "warning") and errors.append(message.text))
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on("request", lambda request: request.url.startswith(URL + "/") or errors.append(request.url))
    yield context
    context.close()


@pytest.fixture
def page(context):
    page = context.new_page()
    page.goto(f"/#token={TOKEN}")
    expect(page.get_by_role("heading", name="Workflows")).to_be_visible()
    return page
