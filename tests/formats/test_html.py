"""The pages, in headless Chromium."""

import shutil
from pathlib import Path

import pytest
from commands import FIXTURES
from playwright.sync_api import sync_playwright
from reports import result, write_report

import opbench
from opbench.formats.writers import render
from opbench.formats.writers.html.sizes import crossovers
from opbench.history.trends import read_history

HOSTILE = '</script><img src=x onerror="window.ran=1"><a href="http://localhost:1">é</a>'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser):
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))

    def opened(subject):
        Path("page.html").write_text(render(subject, "html"), "ascii")
        page.goto(Path("page.html").resolve().as_uri())
        return page

    yield opened
    assert not faults and page.evaluate("window.ran") is None
    assert page.locator("body img, body a[href*=localhost]").count() == 0
    page.close()


def section(page, title):
    return page.locator("main section").filter(
        has=page.get_by_role("heading", name=title, exact=True)
    )


def crossing(operator):
    """Ours wins up to 100 elements, and torch from there."""
    return [
        result(operator, us, variant, {"N": size}, limit_us=size / 100)
        for size, times in ((10, (20, 10)), (1000, (1000, 2000)))
        for variant, us in zip(("torch", HOSTILE), times, strict=True)
    ]


def test_a_run_leads_with_what_is_wrong_and_draws_the_crossover(show):
    wrong = result(HOSTILE, status="wrong", reason=HOSTILE, samples=[])
    page = show(opbench.load(write_report("a.json", [*crossing("Op"), wrong], cpu=HOSTILE)))
    assert "1 failed" in page.inner_text("h1")
    assert HOSTILE in page.locator("#findings li").first.inner_text()
    sizes = section(page, "Time against size")
    assert sizes.locator(".legendtext").all_text_contents() == ["torch", HOSTILE, "bandwidth limit"]
    assert "torch leads from 100" in sizes.locator(".annotation-text").text_content()
    assert section(page, "Ratios").locator(".errorbar").count() == 2
    assert section(page, "Samples").locator("path.box").count() == 6


def test_five_thousand_rows_can_be_sorted_and_filtered(show):
    before = [result(f"Op{index}", 1 + index) for index in range(5000)]
    after = [result("Op0", 2), *before[1:]]
    page = show(opbench.compare(write_report("a.json", before), write_report("b.json", after)))
    assert page.inner_text("h1") == "Regression: 1 slower, 4,999 same"
    table = section(page, "Verdicts")
    assert table.locator("tbody tr").count() < 50
    for _ in range(2):
        table.get_by_role("button", name="before").click()
    assert "5.000 ms" in table.locator("tbody tr").first.inner_text()
    table.get_by_label("Filter").fill("op4321 same")
    table.locator("tbody tr").click()
    assert section(page, "Samples").locator("select").input_value() == "Op4321"


def test_a_history_draws_its_change(show):
    for night in range(12):
        results = [result(HOSTILE, 10 if night < 6 else 15)]
        write_report(
            f"nights/{night:02}.json", results, f"{night:012}", time=f"2026-01-{night + 10}"
        )
    page = show(read_history(Path("nights"), 0.05, (), print))
    assert "commits 000000000005..000000000006" in page.inner_text("#findings")
    assert "step, 50.0% slower" in page.locator(".annotation-text").text_content()


def test_a_profile_has_the_profilers_table(show):
    page = show(opbench.load(FIXTURES / "profile_v1.json"))
    assert page.inner_text("h1").startswith("Whole model: torch")
    assert page.get_by_text(", under the profiler").count() == 2
    assert section(page, "Where the time goes").locator(".bars .point").count() > 4


def test_a_lead_within_the_noise_is_no_crossover():
    assert not list(crossovers({"a": {1: 10, 2: 20.1}, "b": {1: 20, 2: 20}}))
