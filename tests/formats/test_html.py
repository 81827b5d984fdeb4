"""The pages, in headless Chromium."""

import re
import shutil
from pathlib import Path

import pytest
from commands import FIXTURES
from pages import (
    HOSTILE,
    call,
    comparison_of,
    history_of,
    judged_comparison,
    layout_faults,
    ragged_results,
    rows_of,
    run_of,
    section,
)
from playwright.sync_api import sync_playwright
from reports import result

import opbench
from opbench.analysis.memory import judge_memory
from opbench.formats.writers import render
from opbench.report.comparison import Cause
from opbench.report.profile import Profile

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PUBLISHED = Path(__file__).parents[2] / "results" / "published"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser):
    """Every page that a test opens must also fit a desk's screen and a phone's."""
    page, faults = browser.new_page(offline=True, viewport={"width": 1280, "height": 900}), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))

    def opened(subject):
        Path("page.html").write_text(render(subject, "html"), "ascii")
        page.goto(Path("page.html").resolve().as_uri())
        return page

    yield opened
    assert not layout_faults(page) and page.locator(".stacked").count() == 0
    page.set_viewport_size({"width": 390, "height": 844})
    assert not layout_faults(page)
    buttons = page.locator(".modebar-btn").evaluate_all("all => all.map(it => it.dataset.title)")
    assert buttons and all(title.startswith("Download plot") for title in buttons)
    assert not faults and page.evaluate("window.ran") is None
    assert page.locator("body img, body a[href*=localhost]").count() == 0
    page.close()


def labels_in(place):
    return place.locator(".annotation-text").all_text_contents()


def test_a_run_leads_with_what_is_wrong_and_draws_the_varied_parameter(show):
    crossing = [
        result("Op", us, variant, {"M": 7, "N": size}, limit_us=size / 100)
        for size, times in ((10, (20, 10)), (1000, (1000, 2000)))
        for variant, us in zip(("torch", HOSTILE), times, strict=True)
    ]
    wrong = result(HOSTILE, status="wrong", reason=HOSTILE, detail=HOSTILE, samples=[])
    page = show(run_of([*crossing, wrong], cpu=HOSTILE))
    assert "1 failed" in page.inner_text("h1")
    assert HOSTILE in page.locator("#findings li").first.inner_text()
    table, sweep = section(page, "Results"), section(page, "Time against a parameter")
    assert table.locator("h3").first.inner_text() == "Op M=7"
    assert table.locator("th").all_inner_texts()[:3] == ["N", "variant", "best"]
    assert table.locator(".fastest").all_inner_texts() == ["10.00 us", "1.000 ms"]
    assert sweep.locator(".xtitle").text_content() == "N"
    assert sweep.locator(".xtick").all_text_contents() == ["10", "1000"]
    assert labels_in(sweep)[1::2] == ["torch", HOSTILE, "bandwidth limit"]
    assert "torch takes the lead between N = 10 and 1000" in sweep.inner_text()
    assert section(page, "Changes").locator(".errorbar").count() == 2
    assert section(page, "Samples").locator("path.box").count() == 6
    table.locator(".opens").last.click()
    assert table.locator(".opened code").all_inner_texts() == [wrong["name"], HOSTILE]


def test_each_finding_of_the_published_run_finds_its_row_and_its_figure(show):
    page = show(opbench.load(PUBLISHED / "reproduction.json"))
    table = section(page, "Results")
    for finding in page.locator("#findings .good li").all_text_contents()[:4]:
        name, _, text = finding.rpartition(": ")
        for pasted in (name, finding):
            table.get_by_label("Filter").fill(pasted)
            (row,) = rows_of(table)
            assert text.partition(" than")[0] in row
    table.get_by_label("Filter").fill("")


def test_five_thousand_rows_are_folded_and_can_be_sorted_and_filtered(show):
    before = [result("Op", 1 + size, params={"N": size}) for size in range(5000)]
    changed = [result("Op", us, params={"N": size}) for size, us in enumerate((2, 0.5))]
    page = show(comparison_of(before, changed + before[2:]))
    assert page.inner_text("h1") == "Regression: 1 slower, 4,998 same, 1 faster"
    table = section(page, "Verdicts")
    assert [row[4] for row in rows_of(table)] == ["2.0x slower", "4.0x faster"]
    table.get_by_role("button", name="change", exact=True).click()
    assert [row[4] for row in rows_of(table)] == ["4.0x faster", "2.0x slower"]
    table.get_by_label("Filter").fill("slower")
    assert len(rows_of(table)) == 1
    table.get_by_label("Filter").fill("")
    table.get_by_label("Verdict").select_option("faster")
    assert [row[1] for row in rows_of(table)] == ["1"]
    table.get_by_label("Verdict").select_option("")
    table.get_by_role("button", name="Show 4,998 unchanged").click()
    for _ in range(2):
        table.get_by_role("button", name="before").first.click()
    assert rows_of(table)[0][2] == "5.000 ms" and len(rows_of(table)) < 100
    for typed, found in (("Op (N=43) [torch]", "43"), ("op_n4321 same", "4321")):
        table.get_by_label("Filter").fill(typed)
        assert [row[1] for row in rows_of(table)] == [found]


def test_long_names_stay_whole_in_charts_and_rows_open_by_keyboard(show):
    test = "tests/integration/models/test_attention.py::TestAttention::test_forward"
    ids = [f"{'float32-contiguous-' * 4}{size}{'-no_mask' * 8}" for size in (7001, 7002)]
    before, after = ([result(test, us, params={"id": id}) for id in ids] for us in (7000, 9000))
    page = show(comparison_of(before, after))
    assert labels_in(section(page, "Changes")) == [f"{test} (id={id}) [torch]" for id in ids]
    table = section(page, "Verdicts")
    table.locator("th button").last.focus()
    for key in ("Tab", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert ids[1] in table.locator(".opened code").inner_text()
    assert table.locator(".opened path.box").count() == 6
    page.keyboard.press("Space")
    assert table.locator(".opened").count() == 0


def test_a_model_leads_and_its_calls_follow_by_the_time_that_they_add(show):
    def side(model_us, *calls):
        return [result("model", model_us, is_whole_model=True), call("relu", 9, 1), *calls]

    comparison = comparison_of(
        side(1e4, call("mm", 100, 50, module=HOSTILE), call("add", 10, 2), call("gelu", 20, 6)),
        side(14e3, call("mm", 150, 50, module=HOSTILE), call("add", 30, 2), call("erf", 40, 6)),
    )
    rows = {row.operator.split(".")[-2:][0]: row for row in comparison.rows}
    rows["mm"].why, rows["mm"].command = [Cause(kind="threads", text=HOSTILE)], HOSTILE
    rows["add"].is_minor = True
    rows["relu"].add(judge_memory("peak_memory", [2**20], [2**22], 0.1))
    page = show(comparison)
    assert "1.4x slower" in page.inner_text("h1")
    found = {
        each.locator("h2").inner_text(): each.locator("li").all_inner_texts()
        for each in page.locator("#findings section").all()
    }
    whole, slowest, grew = found["Regressed (3)"]
    assert whole.startswith("model [torch]: 1.4x slower")
    assert "4 slower (1 too small to fail the gate)" in page.inner_text("header")
    table = section(page, "Verdicts")
    assert "slower (4)" in table.locator("option").all_text_contents()
    assert table.locator("h3").first.inner_text().startswith("model")
    assert table.locator("th").all_inner_texts()[1:3] == ["base", "head"]
    assert not re.search("before|after", page.inner_text("body"))
    assert "called 50 times, which adds 2.500 ms" in slowest and slowest.count(HOSTILE) == 3
    assert "peak memory grew from 1.00 MiB to 4.00 MiB" in grew
    for heading, name in (("Calls that came", "erf"), ("Calls that went", "gelu")):
        assert found[f"{heading} (1)"][0].startswith(f"aten.{name}")
    assert found["Slower, but minor (1)"][0].startswith("aten.add")
    drawn = [label.split(".")[1] for label in labels_in(section(page, "Time added"))]
    assert drawn == ["mm", "erf", "add", "gelu"]


def test_a_recorded_run_is_ranked_by_count_times_time(show):
    page = show(run_of([call("add", 500, 1), call("mm", 100, 80, module="layer.0")]))
    assert "85% of the whole model" in page.inner_text("header")
    first = rows_of(section(page, "Results"))[0]
    assert "aten.mm" in first[1] and "layer.0" in first and "80.0%" in first
    assert "aten.mm" in labels_in(section(page, "Where the time goes"))[0]


def test_a_history_draws_its_change_and_follows_the_dark_theme(show):
    page = show(history_of(HOSTILE, steady=31))
    assert "commits 000000000005..000000000006" in page.inner_text("#findings")
    trend = section(page, "Trends")
    assert "1.5x slower" in trend.inner_text() and trend.locator(".shapelayer path").count() == 1
    assert len(rows_of(section(page, "Cases"))) == 1
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector(".main-svg[style*='background: rgb(20, 24, 29)']")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 29)"


def test_a_profiles_row_opens_its_samples(show):
    page = show(opbench.load(FIXTURES / "profile_v1.json"))
    table = section(page, "Time gained or lost")
    table.get_by_role("cell", name="replaced operators", exact=True).click()
    assert table.locator(".opened path.box").count() >= 2
    assert section(page, "Time of each part").locator(".bars .point").count() > 4
    assert page.get_by_text("Self CPU %").count() == 2


def column_of(place, heading):
    index = place.locator("thead tr").first.locator("> *").all_text_contents().index(heading)
    return [row[index] for row in rows_of(place)]


def sorted_by(place, heading, shown=None):
    place.locator("th").get_by_text(heading, exact=True).first.click()
    return column_of(place, shown or heading)


def count_with(place, typed):
    place.get_by_label("Filter").fill(typed)
    return len(rows_of(place))


def test_a_run_without_a_grid_shows_every_size_and_every_row(show):
    spiky = {"warnings": [{"kind": "unstable", "text": "unstable: " + "it varies; " * 5}]}
    others = [
        result(
            "Other", params={"scale": scale}, ran={"isa": "neon"}, **(spiky if scale == 8 else {})
        )
        for scale in (0.5, 8, 0.25, -1, 10, -2)
    ]
    page = show(run_of([*ragged_results(), *others]))
    sweep, table = section(page, "Time against a parameter"), section(page, "Results")
    assert sweep.locator(".xtitle").text_content() == "elements of the largest input"
    assert sweep.locator(".scatterlayer .point").count() == 21
    assert len(rows_of(table)) == 27
    assert [count_with(table, it) for it in ("avx2", "unstable", "neon")] == [7, 1, 6]
    assert sorted_by(table, "scale") == ["-2", "-1", "0.25", "0.5", "8", "10"]


def test_back_returns_to_the_same_trend_and_rows(show):
    history = history_of("Op", steady=6)
    drift = history.changes()[0][1].model_copy(update={"kind": "drift", "last_before": 0})
    next(it for it in history.trends if it.operator == "3").changes = [drift]
    page = show(history)
    trend, table = section(page, "Trends"), section(page, "Cases")
    assert count_with(table, "step") == 1 and count_with(table, "drift") == 1
    trend.get_by_label("Trends").select_option("3 [torch]")
    page.goto("about:blank")
    page.go_back()
    assert trend.get_by_label("Trends").input_value() == "3 [torch]"
    assert "drift, 1.5x slower, +7% a night" in trend.locator("p").last.inner_text()
    assert table.get_by_label("Filter").input_value() == "drift"
    assert column_of(table, "latest change") == ["drift, 1.5x slower, +7% a night"]


def test_a_comparison_sorts_by_number_and_keeps_failed_new_and_missing_rows(show):
    before = [result(us=1000, params={"N": size}) for size in range(6)]
    after = [result(us=us, params={"N": size}) for size, us in enumerate((3000, 1000, 500, 1200))]
    after += [result(params={"N": 4}, status="error", reason=HOSTILE, samples=[])]
    page = show(comparison_of(before, [*after, result(params={"N": 6})]))
    assert (
        page.inner_text("h1") == "Failure: 1 failed, 2 slower, 1 missing, 1 same, 1 faster, 1 new"
    )
    assert HOSTILE in page.locator("#findings li").first.inner_text()
    table, changes = (
        section(page, "Verdicts"),
        ["2.0x faster", "as fast", "1.2x slower", "3.0x slower"],
    )
    assert sorted_by(table, "change") == [*changes, "-", "-", "-"]
    assert sorted_by(table, "change") == [*changes[::-1], "-", "-", "-"]
    assert sorted_by(table, "interval", "change")[:4] == changes
    assert sorted_by(table, "after", "N")[:5] == ["6", "2", "1", "3", "0"]
    for word, size in (("failed", "4"), ("missing", "5"), ("new", "6"), ("faster", "2")):
        assert count_with(table, word) == 1 and column_of(table, "N") == [size]


def test_a_profile_sorts_gains_apart_from_losses(show):
    parts = {"whole model": 94, "add": 70, "mul": 110, "relu6": 98}
    results = [
        result("net", us, variant, {"part": part})
        for part, ours in parts.items()
        for variant, us in (("torch", 100), ("optimized", ours))
    ]
    calls = dict.fromkeys(list(parts)[1:], 1)
    page = show(Profile.model_validate({"model": "net", "results": results, "calls": calls}))
    table = section(page, "Time gained or lost")
    assert sorted_by(table, "difference", "part") == ["add", "whole model", "relu6", "mul"]
    gap = "take 22.00 us less in all, but the model takes 6.000 us less. The 16.00 us between"
    assert gap in table.inner_text()


def test_memory_and_compilation_show_their_own_verdicts(show):
    page = show(judged_comparison())
    findings, table = page.inner_text("#findings"), section(page, "Verdicts")
    assert "peak memory grew from 2.00 MiB to 10.00 MiB" in findings
    assert f"Head has a new graph break at net.py:7: {HOSTILE}" in findings
    assert sorted_by(table, "peak memory")[::3] == [
        "2.0 MiB -> 1.0 MiB (shrank)",
        "2.0 MiB -> 10.0 MiB (GREW)",
    ]
    assert "0 -> 1 (GREW)" in column_of(table, "graph breaks")
    assert count_with(table, "inconclusive") == 1
    assert column_of(table, "compile time") == ["2.000 s -> 2.500 s (inconclusive)"]
    colours = (
        section(page, "Changes")
        .locator(".point")
        .evaluate_all("all => all.map(it => it.style.fill)")
    )
    assert len(colours) == 15 and len(set(colours)) == 1
