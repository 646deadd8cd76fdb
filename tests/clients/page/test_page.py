import re

from conftest import TOKEN, api
from playwright.sync_api import expect

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'


def start(workflow, **fields):
    return api(f"/workflows/{workflow}/run-nowait", {"start_event": fields})["run_id"]


def watch(page, workflow, **fields):
    run = start(workflow, **fields)
    page.goto(f"/#/runs/{run}")
    expect(page.get_by_role("navigation")).to_contain_text(run)
    return run


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def field(scope, name):
    return scope.get_by_label(name, exact=True)


def rows(page):
    return page.get_by_role("listbox", name="Calls").get_by_role("option")


def open_call(page, step, verdict):
    """By what it says, because rows come later than the status, and one for a step at work does not open."""
    rows(page).filter(has_text=step).and_(page.locator(f".{verdict}")).click()


def has_status(page, status):
    expect(page.get_by_role("main").get_by_role("status")).to_have_text(status)


def result(page):
    has_status(page, "completed")
    return api(page.url.split("#")[1])["report"]["result"]


def refusals(errors, status):
    assert errors and all(f"status of {status}" in error for error in errors), errors
    errors.clear()


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            outlined = (
                "element => [element, ...element.querySelectorAll('*')].map(e => getComputedStyle(e).outlineStyle)"
            )
            assert "solid" in target.evaluate(outlined)
            return
    raise AssertionError(f"Tab never reached {target}")


def test_the_token_leaves_the_address_and_outlasts_a_reload(page):
    expect(page).not_to_have_url(re.compile(TOKEN))
    policy = page.reload().headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    expect(page.get_by_role("link", name="review")).to_be_visible()


def test_with_no_token_it_asks_until_it_has_the_right_one(context, errors):
    page = context.new_page()
    page.goto("/#/workflows/order")
    field(page, "Token").fill("wrong")
    press(page, "Continue")
    expect(page.get_by_text("refused the last one")).to_be_visible()
    field(page, "Token").fill(TOKEN)
    press(page, "Continue")
    expect(region(page, "New run")).to_be_visible()
    refusals(errors, 401)


def test_a_form_of_nested_fields_starts_a_run_and_rounds_no_number(page):
    page.get_by_role("link", name="order").click()
    field(page, "serial").fill("9007199254740993")
    field(page, "address.city").fill("Pune")
    field(page, "size").select_option("large")
    field(page, "weight").fill(".5")
    field(page, "gift").check()
    for name in ["lid", "box"]:
        press(page, "Add to parts")
        page.keyboard.type(name)
    press(page, "Remove parts.1")
    press(page, "Add to parts.2.parts")
    page.keyboard.type("hinge")
    field(page, "Set billing").check()
    field(page, "billing.city").fill("Agra")
    field(page, "Kind of code").select_option("string")
    field(page, "code").fill("007")
    field(page, "extra").fill('{"id": 18446744073709551615}')
    press(page, "Edit as JSON")
    expect(field(page, "JSON")).to_have_value(re.compile('"serial": 9007199254740993'))
    press(page, "Edit as a form")
    press(page, "Start run")
    parts, extra = [["box", ["hinge"]]], {"id": 2**64 - 1}
    assert result(page) == [2**53 + 1, ["Pune", None], "large", 0.5, True, None, parts, "Agra", "007", extra]
    expect(region(page, "Result")).to_contain_text("9007199254740993")


def test_bad_input_is_named_and_what_was_typed_is_kept(page, errors):
    page.goto("/#/workflows/order")
    field(page, "serial").fill("1.5")
    press(page, "Start run")
    expect(page.get_by_role("alert")).to_have_text("serial: this must be a whole number")
    expect(field(page, "serial")).to_be_focused()
    field(page, "serial").fill("-1")
    press(page, "Start run")
    expect(page.get_by_role("alert")).to_contain_text("minimum")
    press(page, "Edit as JSON")
    field(page, "JSON").fill('{"unknown": 1}')
    press(page, "Edit as a form")
    expect(page.get_by_text("The form cannot hold all of this")).to_be_visible()
    expect(field(page, "JSON")).to_have_value('{"unknown": 1}')
    refusals(errors, 400)


def test_a_working_step_is_lit_its_tokens_show_and_it_can_be_cancelled_and_resumed(page):
    watch(page, "talk")
    step = page.locator('.step[data-name="talk"]')
    expect(step).to_have_attribute("data-state", "working")
    expect(page.get_by_role("button", name="greet: called, calls: 1")).to_be_visible()
    expect(page.locator(".streaming .tokens")).to_have_text("Once upon <b>a time</b>")
    expect(region(page, "Output")).to_contain_text("about to talk")
    expect(rows(page)).to_have_text([re.compile("greet"), re.compile("talk.*running")])
    press(page, "Cancel run")
    has_status(page, "cancelled")
    expect(step).to_have_attribute("data-state", "called")
    expect(rows(page)).to_have_text([re.compile("greet"), re.compile("talkcancelled")])
    press(page, "Resume")
    expect(step).to_have_attribute("data-state", "working")
    expect(page.locator(".tokens")).to_have_text(["Once upon <b>a time</b>"] * 2)
    press(page, "Cancel run")
    expect(rows(page)).to_have_text([re.compile("greet"), *[re.compile("talkcancelled")] * 2])
    expect(page.get_by_text("about to talk")).to_have_count(1)


def test_a_call_opens_to_what_it_did(page):
    watch(page, "review")
    open_call(page, "write", "committed")
    expect(region(page, "Input")).to_contain_text("StartEvent")
    expect(region(region(page, "Call"), "Output")).to_contain_text("a draft")
    expect(region(page, "State changes")).to_contain_text("set serial9223372036854775807")
    expect(region(page, "Logs")).to_contain_text("wrote a draft")
    expect(region(page, "Call")).to_contain_text(re.compile(r"Fuel[1-9]"))


def test_a_fork_goes_on_from_a_point_with_edited_state(page):
    run = watch(page, "review")
    page.get_by_label("score").fill("2")
    press(page, "Send answer")
    assert result(page)["title"] == "first"
    open_call(page, "write", "committed")
    press(page, "Fork after")
    state = page.get_by_role("textbox", name="State")
    state.fill(state.input_value().replace("first", "second"))
    press(page, "Fork")
    expect(page.get_by_role("navigation")).not_to_contain_text(run)
    page.get_by_label("score").fill("5")
    press(page, "Send answer")
    assert result(page) == {"title": "second", "serial": 2**63 - 1, "score": 5}


def test_a_childs_question_is_answered_at_its_parent_which_the_child_links_to(page):
    parent = watch(page, "parent")
    page.get_by_label("score").fill("3")
    with page.expect_request("**/answer") as sent:
        press(page, "Send answer")
    assert sent.value.post_data_json["request"]
    assert result(page)["score"] == 3
    open_call(page, "delegate", "committed")
    region(page, "Resource calls").get_by_text("child.run").last.click()
    expect(region(page, "Resource calls")).to_contain_text("first")
    page.goto("/#/workflows/review")
    page.get_by_role("link", name="child-").first.click()
    page.get_by_role("link", name=parent).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("parent")


def test_the_keyboard_is_enough(page):
    keys = page.keyboard
    tab_to(page, page.get_by_role("link", name="review"))
    keys.press("Enter")
    tab_to(page, page.get_by_role("button", name="Start run"))
    keys.press("Enter")
    tab_to(page, page.get_by_label("score"))
    keys.type("4")
    keys.press("Enter")
    assert result(page)["score"] == 4
    expect(rows(page)).to_have_count(3)
    expect(rows(page).last).to_have_class(re.compile("committed"))
    tab_to(page, page.get_by_role("listbox"))
    keys.press("Home")
    keys.press("Enter")
    expect(region(page, "Logs")).to_be_visible()
    keys.press("End")
    expect(region(region(page, "Call"), "Output")).to_contain_text("StopEvent")
    keys.press("Escape")
    expect(region(page, "Call")).to_be_hidden()
    tab_to(page, page.get_by_role("button", name="write:"))
    keys.press("Space")
    expect(rows(page)).to_have_count(1)
    tab_to(page, page.get_by_role("listbox"))
    keys.press("Enter")
    tab_to(page, page.get_by_role("button", name="Fork after"))
    keys.press("Enter")
    tab_to(page, page.get_by_role("button", name="Fork", exact=True))
    keys.press("Enter")
    has_status(page, "waiting")


def test_a_steps_text_stays_text(page):
    page.goto("/#/workflows/hostile")
    expect(region(page, "New run")).to_contain_text(MARKUP)
    expect(page.locator(".step title")).to_contain_text(MARKUP)
    press(page, "Start run")
    expect(region(page, "Question from taunt")).to_contain_text(MARKUP)
    expect(page.locator(".feed")).to_contain_text(MARKUP)
    open_call(page, "taunt", "waiting")
    for part in ["Input", "State changes", "Logs"]:
        expect(region(page, part)).to_contain_text(MARKUP)
    page.get_by_label("response").fill("no")
    press(page, "Send answer")
    has_status(page, "failed")
    expect(region(page, "Failure")).to_contain_text(MARKUP)
    press(page, "Show 18,000 more characters")
    expect(region(page, "Failure")).to_contain_text("x" * 20_000)
    expect(page.locator('.step[data-state="failed"]')).to_be_visible()
    open_call(page, "taunt", "failed")
    expect(region(region(page, "Call"), "Failure")).to_contain_text("rude")
    assert page.locator("main img, main script").count() == 0 and page.evaluate("window.ran") is None


def test_a_long_run_has_few_rows_and_any_call_opens(page):
    watch(page, "bench", scenario="loop", n=5000, size=0)
    has_status(page, "completed")
    expect(rows(page).last).to_have_attribute("aria-posinset", "5001")
    assert rows(page).count() < 40
    rows(page).last.click()
    expect(region(page, "Input")).to_contain_text("value1body")
    page.keyboard.press("ArrowUp")
    expect(region(page, "Input")).to_contain_text("value2body")
    page.keyboard.press("Home")
    expect(region(page, "Input")).to_contain_text("Begin")


def test_the_list_of_runs_is_live_paged_and_filtered(page):
    field(page, "Workflow").select_option("bench")
    field(page, "Status").select_option("waiting")
    expect(page.get_by_text("No waiting runs.")).to_be_visible()
    runs = [start("bench", scenario="ask", n=0, size=0) for _ in range(27)][::-1]
    links = region(page, "Runs").get_by_role("link")
    expect(links).to_have_text(runs[:25])
    press(page, "Older")
    expect(links).to_have_text(runs[25:])
    api(f"/runs/{runs[-1]}/cancel", {})
    expect(links).to_have_text(runs[25:26])


def test_a_hidden_tab_gives_up_its_connection_and_then_catches_up_with_nothing_twice(page):
    hide = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    run = watch(page, "talk")
    expect(page.locator(".tokens")).to_have_text("Once upon <b>a time</b>")
    with page.expect_event("requestfailed", lambda request: "/watch" in request.url):
        page.evaluate(hide, True)
    api(f"/runs/{run}/cancel", {})
    with page.expect_response(lambda response: "/watch" in response.url):
        page.evaluate(hide, False)
    expect(rows(page)).to_have_text([re.compile("greet"), re.compile("talkcancelled")])
    expect(page.locator(".feed li")).to_have_text(
        [re.compile("about to talk"), re.compile("[^>]Once upon <b>a time</b>$")]
    )


def test_a_run_that_is_not_there_says_so(page, errors):
    page.goto("/#/runs/nope")
    expect(page.get_by_role("alert")).to_have_text("there is no run `nope`")
    refusals(errors, 404)


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 19)")
    press(page, "Light theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 245, 242)")
