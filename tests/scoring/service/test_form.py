"""The underwriter's form, in a browser, against the real service."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import obligor

TOKEN = "sésame-€"
DEBT, INCOME = "debt/income [%]", "a,b"
SAFE = {DEBT: "10", INCOME: "90,000", "order": "car", "term": "36", "opened": "2001-04-03"}
SAFE["issue_date"] = "2014-03-01"


@pytest.fixture(scope="module")
def model_path(applications, tmp_path_factory):
    out = tmp_path_factory.mktemp("form")
    days = np.random.default_rng(0).integers(9_000, 16_000, len(applications))
    opened, issued = (pl.Series(own.astype("datetime64[D]")) for own in (days, 16_100 + days % 97))
    tape = applications.drop("years here").with_columns(opened=opened, issue_date=issued)
    obligor.train(tape, target="status", models="logistic", effort="quick", cutoff=0.25, out=out)
    return out / "model.obligor"


@pytest.fixture(scope="module")
def address(serving, model_path):
    with serving(model_path, token=TOKEN) as (client, _):
        yield str(client.base_url)


@pytest.fixture
def signed_out(browser, address):
    page, errors, requested = browser.new_page(viewport={"width": 390, "height": 600}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requested.append(request.url))
    page.set_default_timeout(10_000)
    page.clock.install()
    page.goto(address)
    yield page
    page.close()
    assert not errors and all(url.startswith(address) for url in requested)


@pytest.fixture
def page(signed_out):
    sign_in(signed_out, TOKEN)
    enter(signed_out, SAFE)
    return signed_out


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Continue").click()


def field(page, name):
    return page.locator(f"[name='{name}']")


def enter(page, values):
    for name, value in values.items():
        (field(page, name).select_option if name == "order" else field(page, name).fill)(value)


def score(page):
    page.get_by_role("button", name="Score").click()


def held(page, pattern):
    """Return a list that gathers the matching requests, unanswered."""
    routes = []
    page.route(pattern, lambda route: routes.append(route))
    return routes


def test_fields_have_the_reasons_words_units_and_fitting_controls(page):
    labels = {"term": "Term of the loan term", "issue_date": "Decision date issue_date"}
    # A label that only repeats the header stands alone, and a date is not called a time.
    for name, label in (labels | {"order": "Order", "opened": "Opened"}).items():
        expect(field(page, name)).to_have_accessible_name(label)
    expect(page.locator(".unit:visible")).to_have_text(["%", "months"])
    expect(field(page, "order").locator("option", has_text="<b>x</b>")).to_have_count(1)
    expect(field(page, "opened")).to_have_attribute("type", "date")
    expect(field(page, INCOME)).to_have_attribute("inputmode", "decimal")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_each_field_shows_its_reading_and_the_score_is_pythons(page, model_path):
    expected = obligor.load(model_path).predict(SAFE | {DEBT: "10%"}, reasons=True)
    score(page)
    expect(page.locator("#points")).to_have_text(str(expected["points"][0]))
    readings = {DEBT: "10%", INCOME: "90000", "term": "36 months", "opened": "3 April 2001"}
    for name, reading in readings.items():
        expect(page.locator(".field", has=field(page, name))).to_contain_text(f"Read as {reading}")


@pytest.mark.parametrize(("value", "advice"), [("lots", "write a number"), ("55", "write 55000")])
def test_an_error_or_doubt_stands_beside_its_field_which_takes_the_focus(page, value, advice):
    enter(page, {INCOME: value})
    score(page)
    expect(field(page, INCOME)).to_be_focused()
    message = page.locator(".field", has=field(page, INCOME)).locator(".message")
    expect(message).to_contain_text(advice)
    expect(message).to_be_in_viewport()
    expect(page.locator("#result")).to_be_visible(visible=value == "55")


def test_a_half_typed_date_is_not_scored_as_a_blank(page):
    field(page, "opened").press("Backspace")
    score(page)
    expect(page.get_by_text("Complete this date")).to_be_visible()
    expect(page.locator("#result")).to_be_hidden()


def test_decisions_look_different_and_a_what_if_shows_what_changed(page):
    looks = set()
    for decision, change in (("approve", {}), ("decline", {DEBT: "80"}), ("refer", {INCOME: "55"})):
        enter(page, change)
        if decision == "decline":
            enter(page, {INCOME: "20000"})
        score(page)
        expect(page.locator("#decision")).to_have_text(decision)
        expect(page.locator("#cutoff")).to_contain_text("below 25.0")
        style = "(e) => [getComputedStyle(e).color, getComputedStyle(e, '::before').content]"
        looks.update(page.locator("#decision").evaluate(style))
    assert len(looks) == 6
    expect(page.locator("#previous-score")).to_contain_text("Decline")
    expect(page.locator("#changes li")).to_contain_text(["20000 → 55"])


def test_an_answer_to_older_values_is_never_shown(page):
    routes = held(page, "**/score?*")
    with page.expect_request("**/score?*"):
        score(page)
    enter(page, {DEBT: "80"})
    routes[0].continue_()
    with page.expect_response("**/read"):
        field(page, DEBT).blur()
    expect(page.get_by_text("Read as 80%")).to_be_visible()
    expect(page.locator("#result")).to_be_hidden()
    expect(page.get_by_role("status")).to_have_text("Changed: score again.")


def test_continuing_twice_builds_the_fields_once(signed_out):
    page = signed_out
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_role("button", name="Continue").evaluate("(e) => { e.click(); e.click(); }")
    enter(page, SAFE)
    score(page)
    expect(page.locator("#decision")).to_have_text("approve")
    expect(page.locator(".field")).to_have_count(len(SAFE))


def test_a_changed_token_is_asked_for_and_the_entries_are_kept(page):
    page.route("**/*", lambda route: route.fulfill(status=401))
    page.evaluate("document.getElementById('score').click()")
    expect(page.get_by_role("alert")).to_contain_text("token")
    expect(page.get_by_label("Token")).to_be_focused()
    page.unroute("**/*")
    sign_in(page, TOKEN)
    score(page)
    expect(page.locator("#decision")).to_have_text("approve")


def test_a_hung_service_is_reported_and_can_be_tried_again(page):
    held(page, "**/score?*")
    with page.expect_request("**/score?*"):
        score(page)
    expect(page.get_by_role("status")).to_have_text("Scoring…")
    page.clock.fast_forward(10_000)
    expect(page.get_by_role("alert")).to_contain_text("did not answer in 10 seconds")
    page.unroute("**/score?*")
    score(page)
    expect(page.locator("#decision")).to_have_text("approve")


@pytest.mark.parametrize("token", ["“sesame”", "a\x01b"])
def test_a_token_with_an_odd_character_is_only_wrong(signed_out, token):
    sign_in(signed_out, token)
    expect(signed_out.get_by_role("alert")).to_have_text("That is not the token.")
