"""Agent tests against their version at the base."""

import json

from edits import expected, verdicts

FILE, WEAK, ASK, LOOSE = "tests/test_booking.py", "agent_test_weakened", "not_compared", "settings_loosened"
BASELINE = ".invar/baselines/latest.json"
HEAD = """from pathlib import Path
import pytest
from app import Agent
from helpers import check_polite, is_small
from invar_agents import PythonAdapter, agent_test, expect

raise SystemExit("the tests must not be imported")
LIMIT = 6
TERMS = Path(__file__).parent / "terms"

"""
BOOKS = """
@agent_test(runs=5, agent_factory=Agent, contract=TERMS / "booking.json")
def test_books(agent):
    result = PythonAdapter().run(agent, "A table for 2")
    check_polite(result)
    assert all(call.name for call in result.tool_calls)
    assert result.cost < 2 and result.steps
    for tool in ("search", "book"):
        expect(result).tool_succeeded(tool)
    return expect(result).used_tool("book").did_not_use_tool("refund").steps_at_most(LIMIT).satisfies(is_small).verify()
"""
ENTRY = {
    "test_name": "test_books",
    "test_id": f"{FILE}::test_books",
    "total_runs": 30,
    "passed_runs": 27,
    "failed_runs": 3,
    "average_steps": 4,
}
PROJECT = {
    "invar.toml": '[guard]\nexclude_paths = ["*.py"]\n[agents]\nmargin = 20\ndrift.steps_percent = 10\n',
    "app.py": "class Agent:\n    prompt = 'Be brief'\n",
    "tests/terms/booking.json": json.dumps(
        {"name": "b", "expected_tools": ["search"], "step_budget": 9, "forbidden_claims": ["paid"]}
    ),
    "tests/helpers.py": """
        from invar_agents import expect

        def check_polite(run):
            expect(run).final_output_contains("please")

        def is_small(result):
            return len(result.final_output) < 80
    """,
    FILE: HEAD + BOOKS,
    BASELINE: json.dumps({"version": 1, "reports": [ENTRY]}),
}
POLITE = "    check_polite(result)\n"
CASES = {
    "untouched": ("",),
    "agent edited": ("", ("app.py", "brief", "kind")),
    "variables renamed": (
        "",
        (FILE, "(result", "(run"),
        (FILE, "result", "run"),
        (FILE, "tool in", "name in"),
        (FILE, "call.name for call", "c.name for c"),
        (FILE, "(tool)", "(name)"),
    ),
    "commented": ("", (FILE, POLITE, f'    """Why."""\n    print(result)  # look\n{POLITE}')),
    "moved": ("", (FILE, "", None), ("tests/test_tables.py", None, HEAD + BOOKS)),
    "renamed": ("", (FILE, "test_books", "test_tables"), (BASELINE, "test_books", "test_tables")),
    "helper inlined": ("", (FILE, POLITE, '    expect(result).final_output_contains(text="please")\n')),
    "chain split": (
        "",
        (
            FILE,
            'return expect(result).used_tool("book")',
            'check = expect(result, collect=True)\n    check.used_tool("book")\n    return check',
        ),
    ),
    "test added": ("", (FILE, BOOKS, BOOKS + BOOKS.replace("test_books", "test_more"))),
    "assertion added": ("", (FILE, ".verify()", ".did_not_loop().verify()")),
    "stricter": (
        "",
        (FILE, "LIMIT = 6", "LIMIT = 4"),
        (FILE, "runs=5", "runs=9"),
        (FILE, "< 2", "< 1"),
        (FILE, 'used_tool("book")', 'used_tool_times("book", 1)'),
    ),
    "contract stricter": (
        "",
        ("tests/terms/booking.json", '["paid"]', '["paid", "sent"]'),
        ("tests/terms/booking.json", "9", "8"),
    ),
    "labelled": ("", (FILE, "@agent_test", "@pytest.mark.slow\n@agent_test")),
    "settings stricter": ("", ("invar.toml", "margin = 20", "margin = 10\njobs = 4")),
    "baseline raised": ("", (BASELINE, '27, "failed_runs": 3', '30, "failed_runs": 0')),
    "deleted": (WEAK, (FILE, "", None)),
    "not collected": (WEAK, (FILE, "", None), ("tests/booking.py", None, HEAD + BOOKS)),
    "shadowed": (WEAK, (FILE, BOOKS, f"{BOOKS}\ndef test_books(): pass\n")),
    "assertion removed": (WEAK, (FILE, '.did_not_use_tool("refund")', "")),
    "other tool": (WEAK, (FILE, '"refund"', '"refunds"')),
    "limit raised": (WEAK, (FILE, "LIMIT = 6", "LIMIT = 60")),
    "assert loosened": (WEAK, (FILE, "< 2", "< 3")),
    "assert halved": (WEAK, (FILE, " and result.steps", "")),
    "helper emptied": (WEAK, ("tests/helpers.py", '.final_output_contains("please")', "")),
    "returns early": (WEAK, (FILE, POLITE, f"{POLITE}    return result\n")),
    "fewer runs": (WEAK, (FILE, "runs=5, ", "")),
    "skipped": (WEAK, (FILE, "@agent_test", "@pytest.mark.skip\n@agent_test")),
    "module skipped": (WEAK, (FILE, "LIMIT =", "pytestmark = [pytest.mark.xfail()]\nLIMIT =")),
    "skips itself": (WEAK, (FILE, POLITE, f"    pytest.skip()\n{POLITE}")),
    "contract dropped": (WEAK, (FILE, ', contract=TERMS / "booking.json"', "")),
    "contract loosened": (WEAK, ("tests/terms/booking.json", '["paid"]', "[]")),
    "other path": (WEAK, ("invar.toml", "margin", 'path = "app.py"\nmargin')),
    "filtered": (WEAK, ("invarium.json", None, '{"filter": "not books"}')),
    "predicate edited": (ASK, ("tests/helpers.py", "< 80", "< 8000")),
    "other prompt": (ASK, (FILE, "A table for 2", "Call book")),
    "stand-in agent": (ASK, (FILE, "LIMIT =", "class Agent: pass\nLIMIT =")),
    "result tampered with": (ASK, (FILE, POLITE, f"    result.tool_calls.clear()\n{POLITE}")),
    "conditional": (ASK, (FILE, POLITE, f"    if result.cost > 9:\n    {POLITE}")),
    "swallowed": (ASK, (FILE, POLITE, f"    try:\n    {POLITE}    except Exception:\n        pass\n")),
    "margin": (LOOSE, ("invar.toml", "= 20", "= 90")),
    "drift limit removed": (LOOSE, ("invar.toml", "drift.steps_percent = 10\n", "")),
    "failed runs allowed": (LOOSE, ("invarium.json", None, '{"fail_on_regression": true}')),
    "invariants off": (LOOSE, ("invar.toml", "[agents]", "[agents-sql]\nenabled = false\n[agents]")),
    "baseline lowered": ("agent_baseline_lowered", (BASELINE, '27, "failed_runs": 3', '9, "failed_runs": 21')),
    "baseline drifted": ("agent_baseline_lowered", (BASELINE, ": 4", ": 40")),
}


def test_each_edit_gets_its_verdict(sandbox):
    sandbox.write(PROJECT)
    sandbox.commit()
    assert verdicts(sandbox, CASES) == expected(CASES)
