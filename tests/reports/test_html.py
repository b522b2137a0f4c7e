import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from invar_core import Issue, Metric, Outcome, Remediation, Report, Series, Severity, Table, Transcript, TranscriptStep
from invar_reports import html
from requirements import require
from sample_reports import HOSTILE, INCOMPLETE, large, mixed, saying


@pytest.fixture(scope="module")
def browser():
    chromium = require(shutil.which("chromium"), "Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, root):
    """Open a report. Any request or error fails the test."""
    file, problems = root / "report.html", []
    context = browser.new_context(offline=True)
    page = context.new_page()
    page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))

    def visit(report):
        file.write_text(html.render(report, root))
        page.goto(file.as_uri())
        return page

    yield visit
    context.close()
    assert problems == []


def test_the_page_shows_source_evidence_and_plots(visit):
    page = visit(mixed())
    expect(page.locator("h1")).to_have_text("Failed")
    expect(page.locator(".hit")).to_contain_text("@post(lambda result: result >= 0)")
    rows = page.locator("#findings table").first
    assert rows.locator("td").all_inner_texts()[:6] == ["9007199254740993", "NULL", "-4.5", "18", '"NULL"', "-20"]
    expect(rows.locator(".null")).to_have_count(1)
    assert [plot.locator("circle").count() for plot in page.locator("svg").all()] == [6, 6, 5]
    page.locator("#tables .link").first.click()
    assert page.locator("#tables td.long").first.inner_text().count("Monday") == 14


def test_the_parts_come_first_and_a_repair_is_shown_once_as_code(visit):
    parts = Table(
        "Parts", ("part", "result", "checks"), (("code", "passed", "2 held"), ("data", "failed", "1 violated"))
    )
    step = Remediation("REWRITE", "Write:\nSELECT\n  1", {"sql": "SELECT\n  1"})
    page = visit(Report(tables=(parts,), issues=(Issue("wrong", Severity.BLOCK, "q", "Wrong.", remediations=(step,)),)))
    assert page.locator("#parts .figure").all_inner_texts() == ["Passed", "Failed"]
    assert page.locator(".step pre").inner_text() == "SELECT\n  1"
    assert page.locator(".step").inner_text().count("SELECT") == 1


def test_evidence_is_in_words_with_no_key_and_no_null(visit):
    evidence = {
        "runs_needed": None,
        "failed_path": ["find", "refund"],
        "tool_call": {"call_number": 2, "last_error": None, "args": {"order_id": None}},
        "coverage_drops": [{"tool_name": "find", "old_rate": None}],
    }
    step = Remediation("bless", "Bless it.", {"max_runs": 9, "p_value": None}).needing_acceptance("a new baseline")
    declared = Issue("declared", Severity.INFO, "f", "Meant.", evidence={"is_declared": True})
    page = visit(Report(issues=(declared, Issue("fell", Severity.BLOCK, "t", "It fell.", None, evidence, (step,)))))
    expect(page.locator(".verdict")).to_contain_text("It fell.")
    shown = page.locator("#findings .card").nth(1).inner_text()
    assert all(part in shown for part in ("find, refund", "call number: 2; args: order_id=None", "max runs: 9"))
    assert "_" not in shown.replace("order_id", "") and "null" not in shown.lower() and "needed" not in shown


def test_filters_and_search_work_by_keyboard(visit):
    page = visit(mixed())
    cards = page.locator("#findings .card")
    page.locator("#levels button").first.focus()
    for key in ("Tab", "Space"):
        page.keyboard.press(key)
    expect(cards).to_contain_text(["timed out"])
    expect(cards).to_have_count(1)
    page.keyboard.press("Space")
    page.locator("#codes").select_option("missing_doctest")
    cards.locator("summary").press("Enter")
    expect(page.locator(".hit")).to_contain_text("def average")
    page.locator("#codes").select_option("")
    page.keyboard.press("/")
    page.keyboard.type("RÉFUND")
    expect(cards).to_have_count(1)
    expect(page.locator("#checks tbody tr")).to_have_count(1)
    page.locator("#search").fill("ask_manager")
    expect(page.locator("#tables summary").first).to_contain_text("1 row of 2")


def test_an_incomplete_run_says_so(visit):
    for report in INCOMPLETE.values():
        page = visit(report)
        expect(page.locator("h1")).to_have_text("Incomplete")
        expect(page.locator("#findings .card")).to_have_count(1)


def test_hostile_text_stays_text(visit, root):
    (root / "src/stats.py").write_text("<img src=x></script>\n" * 6)
    expect(visit(mixed()).locator(".hit")).to_contain_text("<img src=x></script>")
    page = visit(saying(HOSTILE))
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    expect(page.locator("#plots td").first).to_contain_text("<img src=x")
    for part in (".verdict", ".notes", ".tiles:not(.outcomes)", ".message", ".facts", ".step", "#tables th", "#checks"):
        expect(page.locator(part).first).to_contain_text("</script></details><img src=x")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.title().startswith("Invar FAILED")


def test_the_theme_follows_the_system_and_the_button(visit):
    page = visit(mixed())
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")
    page.locator("#theme").press("Enter")
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")


def test_a_narrow_screen_does_not_scroll_sideways(visit):
    for report in (mixed(), saying("W" * 400)):
        page = visit(report)
        page.set_viewport_size({"width": 320, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_ten_thousand_findings_are_drawn_in_parts_and_all_searched(visit):
    page = visit(large())
    assert page.locator("*").count() < 2000
    page.locator("#findings .more").click()
    expect(page.locator("#findings .card")).to_have_count(250)
    expect(page.locator("#findings summary").nth(50)).to_be_focused()
    page.locator("#search").fill("finding 9999.")
    expect(page.locator("#findings [role=status]")).to_have_text("1 of 10,001")


def test_odd_figures_and_ragged_tables_are_drawn(visit):
    values = [(), (0,), (-3, -1), (float("inf"), float("nan")), (1.7e308, -1.7e308), (5e-324,), range(5000)]
    series = tuple(Series("s", tuple(("p", float(value)) for value in each)) for each in values)
    tables = (Table("ragged", ("a",), ((), (1, "extra"))), Table("empty", (), ()))
    page = visit(Report(series=series, tables=tables, metrics=(Metric("m", "m", float("nan"), maximum=1),)))
    expect(page.locator("svg")).to_have_count(len(values))
    expect(page.locator("#tables td")).to_have_text(["1", "extra"])


def attempt(title, *faults, subject="refunds", amount=5, text="Hello"):
    chat = [TranscriptStep(kind, kind, text) for kind in ("input", "output") * 20]
    action = TranscriptStep("action", "refund", f"amount={amount}", f"Sent {amount}\n{text}", faults=faults)
    return Transcript(subject, title, Outcome.VIOLATED if faults else Outcome.HELD, (*chat, action, *chat))


ATTEMPTS = (attempt("Run 1"), attempt("Run 2", "Too late.", amount=7), attempt("Run 3", "Too much.", amount=900))


def test_a_finding_shows_its_run_at_the_marked_step_beside_one_that_held(visit):
    page = visit(Report(issues=(Issue("failed", Severity.BLOCK, "refunds", "Too much."),), transcripts=ATTEMPTS))
    failed, held = page.locator("#findings .run").all()
    expect(failed.locator(".blamed")).to_contain_text("amount=900only in this run")
    expect(failed.locator(".fault")).to_have_text("Failed: Too much.")
    expect(failed.locator(".blamed")).to_be_in_viewport()
    expect(held.locator(".action")).to_be_in_viewport()
    expect(held.locator(".blamed")).to_have_count(0)
    assert failed.bounding_box()["y"] == held.bounding_box()["y"]

    page.set_viewport_size({"width": 320, "height": 640})
    assert failed.bounding_box()["x"] == held.bounding_box()["x"]
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_runs_are_read_by_keyboard(visit):
    page = visit(Report(transcripts=ATTEMPTS))
    page.locator("#runs summary").press("Enter")
    expect(page.locator(".fault")).to_have_text("Failed: Too late.")
    for key in ("Tab", "ArrowDown", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".blamed")).to_be_focused()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".blamed pre")).to_have_text("Sent 900\nHello")


def test_a_run_stays_text_and_fits_a_phone(visit):
    text = HOSTILE + "W" * 200
    page = visit(
        Report(transcripts=(attempt(text, text, subject=text, text=text), attempt(text, subject=text, text=text)))
    )
    page.set_viewport_size({"width": 320, "height": 640})
    page.locator("#runs summary").click()
    page.locator(".blamed summary").click()
    for part in (".run-head", ".talk .input", ".talk .output", ".blamed pre", ".fault"):
        expect(page.locator(part).first).to_contain_text("</script></details><img src=x")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_hundreds_of_cases_are_drawn_in_parts_and_their_runs_searched(visit):
    runs = [attempt("Run 1", subject=f"case {number}", amount=f"${number}.") for number in range(600)]
    page = visit(Report(transcripts=(*runs, *ATTEMPTS)))
    assert page.locator("*").count() < 500
    expect(page.locator("#runs summary").first).to_contain_text("refundsShown: 2 violated, 1 held")
    page.locator("#search").fill("$599.")
    expect(page.locator("#runs summary")).to_contain_text(["case 599"])
    page.locator("#search").fill("too much")
    page.locator("#runs summary").click()
    expect(page.locator(".fault")).to_have_text("Failed: Too much.")
