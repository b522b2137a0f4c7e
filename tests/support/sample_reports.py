"""Reports for testing the output formats."""

from invar_core import Basis, Check, Issue, Location, Metric, Outcome, Remediation, Report, Series, Severity, Table

STATS = """from invar_runtime import post


@post(lambda result: result >= 0)
def average(values: list[float]) -> float:
    return sum(values) / len(values)
"""
HOSTILE = (
    "</script></details><img src=x onerror=\"document.title='run'\"><!-- a|b \\| `x` ``` @octocat #12 "
    "[link](//x.invalid) www.x.invalid **bold** $x$ &amp; ]]> {0} 100%0A"
    "\r\n::error::forged\n# Title\n\x00\x1b\ud800\uffff é"
)
HELD = Check("src/stats.py::total", "contract", Outcome.HELD, Basis.PROVED, seconds=0.25)
UNCHECKED = Check("src/stats.py::load", "contract", Outcome.UNCHECKED, detail="timed out after 5 s")
WAITING = Issue("contract_weakened", Severity.ACK, "src/stats.py::total", "The postcondition accepts more than before.")
PASSED = Report(checks=(HELD,))
INCOMPLETE = {
    "unchecked": Report(checks=(HELD, UNCHECKED)),
    "waiting": Report(checks=(HELD,), issues=(WAITING,)),
    "empty": Report(),
}


def mixed():
    orders = {
        "query": "SELECT id, coupon, total\nFROM orders WHERE total < 0",
        "columns": ["id", "coupon", "total"],
        "rows": [[9007199254740993, None, -4.5], [18, "NULL", -20], [19, "", float("nan")]],
    }
    trace = [{"step": 1, "tool": "find_order", "arguments": {"id": 18}}, {"step": 2, "tool": "refund", "arguments": {}}]
    steps = ((1, "find_order", "find_order", "Order 18 was shipped on Monday. " * 14), (2, "ask_manager", None, "Done"))
    return Report(
        checks=(
            HELD,
            UNCHECKED,
            Check("src/stats.py::average", "contract", Outcome.VIOLATED, detail="refuted by hypothesis"),
            Check("no_negative_totals", "invariant", Outcome.VIOLATED, detail="3 rows"),
            Check("refund flow", "agent", Outcome.VIOLATED),
            Check("src/stats.py::send", "contract", Outcome.SKIPPED, detail="it needs a network"),
        ),
        issues=(
            Issue("missing_doctest", Severity.WARN, "src/stats.py::average", "No example", Location("src/stats.py", 5)),
            Issue(
                "postcondition_violated",
                Severity.BLOCK,
                "src/stats.py::average",
                "average([-1.0]) returned -1.0, which breaks result >= 0",
                Location("src/stats.py", 4, 1),
                {"call": "average([-1.0])", "result": "-1.0"},
                (Remediation("FIX_IMPLEMENTATION", "Correct the function, or add a precondition."),),
            ),
            Issue("invariant_violated", Severity.BLOCK, "no_negative_totals", "3 orders are negative", None, orders),
            Issue("path_changed", Severity.BLOCK, "refund flow", "refund came before approval", None, {"trace": trace}),
            WAITING,
        ),
        files_checked=12,
        notes=("Two verdicts came from the cache.",),
        metrics=(Metric("coverage", "Contract coverage", 75, "%", 100, "9 of 12"), Metric("cost", "Cost", 0.42, "USD")),
        tables=tuple(Table(f"Path of run {n}", ("step", "baseline", "this run", "output"), steps) for n in (1, 2, 3)),
        series=tuple(
            Series(title, tuple((f"run {n}", value) for n, value in enumerate(values, 1)), unit)
            for title, values, unit in (
                ("Pass rate", (100, 90, 100, 80, 85, 60), "%"),
                ("Tokens", (1200, 1350, 1280, 2900, 3100, 3420), ""),
                ("Latency", (1.2, 1.1, float("nan"), 1.8, 1.4, 1.5), "s"),
            )
        ),
    )


def saying(text, count=1):
    """The text in every place that holds text."""
    evidence = {text: text, "columns": [text, "b"], "rows": [[text, None]], "nested": [{text: text}]}
    steps = (Remediation(text, text, {text: text}),)
    issues = (Issue(text, severity, text, text, Location(text, 1), evidence, steps) for severity in Severity)
    return Report(
        checks=tuple(Check(text, text, outcome, detail=text) for outcome in Outcome if outcome != Outcome.HELD) * count,
        issues=tuple(issues) * count,
        notes=(text,) * count,
        metrics=(Metric(text, text, 1, text, 2, text),) * count,
        tables=(Table(text, (text, "b"), ((text, 1),)),) * count,
        series=(Series(text, ((text, 1.0), (text, 2.0)), text),) * count,
    )


def large(count=10_000):
    issues = (
        Issue(
            f"rule_{n % 20}",
            Severity.BLOCK,
            f"src/stats.py::f{n}",
            f"finding {n}.",
            Location("src/stats.py", n % 6 + 1),
        )
        for n in range(count)
    )
    held = (Check(f"src/stats.py::g{n}", "contract", Outcome.HELD, Basis.SAMPLED) for n in range(count))
    return Report(checks=(*held, UNCHECKED), issues=tuple(issues))
