import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from invar_reports import markdown
from sample_reports import HOSTILE, INCOMPLETE, PASSED, large, mixed, saying

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"`|\\*_~<>[]()#@$&!-=+:. a1\n\r\t", "```", "<b>", "www.", "http://", "@octocat", "GH-1", "1. ", ":smile:"]


def rendered(report):
    return markdown.render(report, None)


def test_the_first_line_gives_the_verdict_and_the_worst_failure():
    first = rendered(mixed()).splitlines()[0]
    assert first.startswith("❌ **Invar FAILED**: `postcondition_violated` at `src/stats.py:4`: `average([-1.0])")
    assert rendered(PASSED).splitlines()[0] == "✅ **Invar PASSED**"


@pytest.mark.parametrize(("name", "why"), [("unchecked", "timed out"), ("waiting", "accepts"), ("empty", "nothing to")])
def test_the_first_line_says_why_a_run_is_incomplete(name, why):
    assert re.match(f"⚠️ ..Invar INCOMPLETE.*{why}", rendered(INCOMPLETE[name]))


def test_null_differs_from_its_text_and_figures_are_shown():
    page = PARSER.render(rendered(mixed()))
    for part in ("<em>NULL</em>", "<code>&quot;NULL&quot;</code>", "75%", "█▇█▇▇▅", "Path of run 3", "from the cache"):
        assert part in page


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
@example(HOSTILE)
@example("`" * 100 + "@octocat")
def test_users_text_adds_no_markup_and_nothing_that_github_links(text):
    def outside_code(text):
        page = PARSER.render(rendered(saying(text)))
        return re.sub(r"(?s)<pre>.*?</pre>|<code>.*?</code>", "", page)

    def tags(page):
        return [tag for tag in re.findall(r"<(/?\w+)", page) if tag.strip("/") != "p"]

    page = outside_code(text)
    assert tags(page) == tags(outside_code("plain"))
    assert not re.search(r"[@#$`|\\]|www\.|://|GH-1|:smile:", page)


@pytest.mark.parametrize("report", [large(), saying("😀|`" * 500, 120)], ids=["many", "long"])
def test_a_huge_report_fits_a_comment_and_says_what_is_left_out(report):
    text = rendered(report)
    assert len(text.encode()) < 65_536
    assert "### Not checked" in text
    assert "more in the HTML and JSON reports" in text
    assert text.count("<details>") == text.count("</details>")
