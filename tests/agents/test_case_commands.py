"""Cases under `invar agent`, under pytest, and against the base."""

import json
import re
import subprocess
import sys

from edits import after_edit, expected, verdicts

HEAD = """
from pathlib import Path
import pytest
from invar_agents import AgentResult, agent_test, expect

def answer(text):
    return expect(AgentResult("", f"{text}")).final_output_does_not_contain("bad").verify()
"""
ROWS = """
@agent_test(cases="rows.csv", tags="support")
def test_rows(case):
    return answer(case.input)
"""
OTHERS = """
MARKED = [pytest.param(2, id="a::b]", marks=pytest.mark.slow), pytest.param(3, marks=pytest.mark.skip)]

@pytest.mark.parametrize("n", [1, *MARKED])
@pytest.mark.parametrize("text, more", [("fine", {"id": "x"}), ("bad", None)])
@agent_test(agent_factory=object)
async def test_stacked(agent, text, more, n):
    return answer(text)

@pytest.mark.parametrize("n", [1], ids=lambda n: f"n{n}")
class TestClass:
    @agent_test(cases=({"name": name} for name in "a"), agent_factory=object)
    def test_both(self, agent, case, n):
        return answer(case.name)

@agent_test(cases="absent.csv")
def test_unread(case): ...

@pytest.mark.parametrize("n", [])
@agent_test()
def test_empty(n): ...
"""
CSV = "id,input,tags\ncafé,Hi,refund\ntwo,Bye,refunds\n"


def run(sandbox, *arguments):
    report = json.loads(sandbox.invar("agent", *arguments, "--json").stdout)
    checks = (check for check in report["checks"] if check["subject"].startswith("test_x.py::"))
    return {check["subject"].removeprefix("test_x.py::"): check["outcome"] for check in checks}, report["notes"]


def under_pytest(sandbox, *arguments):
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=sandbox.root, capture_output=True, encoding="utf-8").stdout


def test_both_runners_have_the_same_cases(sandbox):
    sandbox.write({"test_x.py": HEAD + ROWS + OTHERS, "rows.csv": CSV})
    cases = {
        "test_rows[café]": "held",
        "test_rows[two]": "held",
        "TestClass::test_both[a-n1]": "held",
        **{f"test_stacked[fine-x-{n}]": "held" for n in ("1", "a::b]")},
        **{f"test_stacked[bad-None-{n}]": "violated" for n in ("1", "a::b]")},
        **{f"test_stacked[{text}-3]": "skipped" for text in ("fine-x", "bad-None")},
    }
    unread = dict.fromkeys(("test_unread", "test_empty"), "unchecked")
    assert run(sandbox, "test", "--jobs", "2")[0].items() >= (cases | unread).items()
    output = under_pytest(sandbox)
    words = {"PASSED": "held", "FAILED": "violated", "SKIPPED": "skipped"}
    found = {name: words[word] for name, word in re.findall(r"^test_x.py::(\S+) ([A-Z]+)", output, re.MULTILINE)}
    assert found == cases | {f"{name}[unread]": "skipped" for name in unread}
    assert output.count("UNCHECKED test_x.py") == 2

    assert list(run(sandbox, "test", "--tag", "Refund", "--tag", "slow", "-k", "not bad")[0]) == [
        "test_rows[café]",
        "test_stacked[fine-x-a::b]]",
        *unread,
    ]
    assert "4/11 tests collected" in under_pytest(sandbox, "--co", "-k", "([tag:refund] or [tag:slow]) and not bad")


def test_the_baseline_outlives_edits_of_the_dataset(sandbox, run_counts):
    sandbox.write({"test_x.py": HEAD + ROWS, "rows.csv": CSV + "three,Oh,\n"})
    sandbox.invar("agent", "bless", "--runs", "10")
    sandbox.write({"rows.csv": "tags,id,input,why\n,new,Hey,\nmoved,two,Bye,\n,café,Hello,\n"})
    outcomes, notes = run(sandbox, "test", "test_x.py::test_rows", "--fail-on-regression")
    assert outcomes == dict.fromkeys(("test_rows[new]", "test_rows[two]", "test_rows[café]"), "held")
    for start, name in (("Not in the baseline", "new"), ("In the baseline", "three"), ("Edited", "café")):
        assert [re.findall(r"\[(\w+)\]", note) for note in notes if note.startswith(start)] == [[name]]

    sandbox.write({"rows.csv": "", "test_y.py": HEAD + "@agent_test()\ndef test_y():\n    return answer(1)\n"})
    sandbox.invar("agent", "bless", "--runs", "1")
    assert len(run_counts(".invar/baselines/latest.json")) == 4


FILE, TABLE, BASELINE = "tests/test_x.py", "tests/data/rows.csv", ".invar/baselines/latest.json"
WEAK, ASK = "agent_test_weakened", "not_compared"
LISTS = """
INLINE = [{"id": "a", "input": "A"}, {"input": "B"}, dict(input="C")]

@agent_test(cases=INLINE)
def test_inline(case):
    return answer(case)

@pytest.mark.parametrize("text, n", [("x", 1), pytest.param("y", 2, id="why")])
@agent_test()
def test_marked(text, n):
    return answer(text)

@pytest.mark.parametrize("line", open("tests/data/lines.tsv").readlines()[:50])
@agent_test()
def test_computed(line):
    return answer(line)
"""


def baseline(**passed):
    entries = (
        {
            "test_name": name,
            "test_id": f"{FILE}::test_rows[{name}]",
            "total_runs": 9,
            "passed_runs": n,
            "failed_runs": 9 - n,
        }
        for name, n in passed.items()
    )
    return json.dumps({"version": 1, "reports": list(entries)})


PROJECT = {
    "invar.toml": '[guard]\nexclude_paths = ["*.py"]\n',
    FILE: HEAD + ROWS.replace('"rows.csv"', 'Path(__file__).parent / "data" / "rows.csv"') + LISTS,
    TABLE: CSV,
    "tests/data/lines.tsv": "a\nb\n",
    BASELINE: baseline(two=8),
}
EDITS = {
    "row added and blessed": ("", (TABLE, "two,", "new,Oh,\ntwo,"), (BASELINE, None, baseline(two=8, new=5))),
    "reordered and retagged": ("", (TABLE, None, "input,id,tags\nBye,two,x\nHi,café,\n")),
    "moved to another format": (
        "",
        (FILE, 'Path(__file__).parent / "data" / "rows.csv"', '"rows.yaml"'),
        ("tests/rows.yaml", None, "- {id: two, input: Bye}\n- {id: café, input: Hi}\n"),
    ),
    "lists grown": ("", (FILE, "INLINE = [", 'INLINE = ["new", '), (FILE, '[("x"', '[("w", 0), ("x"')),
    "row dropped": (WEAK, (TABLE, "two,Bye,refunds\n", "")),
    "row edited": (ASK, (TABLE, "Bye", "Easy")),
    "file emptied": (ASK, (TABLE, None, "id\n")),
    "inline dropped": (WEAK, (FILE, '{"input": "B"}, ', "")),
    "inline call dropped": (WEAK, (FILE, ', dict(input="C")', "")),
    "inline sliced": (ASK, (FILE, "cases=INLINE", "cases=INLINE[:1]")),
    "inline popped": (ASK, (FILE, "@agent_test(cases=INLINE", "INLINE.pop()\n@agent_test(cases=INLINE")),
    "parameter dropped": (WEAK, (FILE, '("x", 1), ', "")),
    "parameter skipped": (ASK, (FILE, 'id="why"', 'id="why", marks=pytest.mark.skip')),
    "computed fewer": (ASK, (FILE, ":50", ":1")),
    "computed from less data": (ASK, ("tests/data/lines.tsv", "b\n", "")),
    "filtered by tag": (f"{WEAK} {ASK}", ("invarium.json", None, '{"filter": "not [tag:refund]"}')),
    "entry lowered": ("agent_baseline_lowered", (BASELINE, None, baseline(two=2))),
    "low entry for an old case": ("agent_baseline_lowered", (BASELINE, None, baseline(two=8, café=2))),
}


def test_the_base_sees_lost_and_edited_cases(sandbox):
    sandbox.write(PROJECT)
    sandbox.commit()
    assert verdicts(sandbox, EDITS) == expected(EDITS)
    [issue] = after_edit(sandbox, EDITS["row dropped"][1:]).issues
    assert issue.message.endswith("test_rows: it no longer has the cases two")
