"""The regression verdict by seeded simulation, and parallel runs against invarium."""

import random
import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import mean, stdev

from harness import OUR_BIN, RUNS, Row, median_seconds, peer_bin, report, run, speedup
from invar_agents.statistics import Judge, Tally, Verdict

JUDGE, CHANCE = Judge(tests=20), random.Random(1)
TEST = """@agent_test(runs=5)
def test_{}():
    time.sleep(0.2)
    return expect(AgentResult('a', 'b'), collect=True).did_not_error().verify()
"""


def draw(runs, rate):
    passed = sum(CHANCE.random() < rate for _ in range(runs))
    return Tally(passed, runs - passed)


def trial(rate):
    before, now = draw(30, 0.9), draw(5, rate)
    while more := JUDGE.more_runs(before, now):
        added = draw(more, rate)
        now = Tally(now.passed + added.passed, now.failed + added.failed)
    return JUDGE.verdict(before, now), before, now


@cache
def reported_rate(before, now):
    return JUDGE.unbiased_pass_hat(before, now, 5, 1)[0]


def rate_row(rate, suites):
    """The headline is the mean of a suite's tests, so its mean over the suites is also that of one test."""
    headlines = [mean(reported_rate(before, now) for _, before, now in suite) for suite in suites]
    counted = mean(now.passed / now.runs for suite in suites for _, _, now in suite)
    ours = f"{mean(headlines):.1%} (headline's deviation {stdev(headlines):.1%}; share of runs {counted:.1%})"
    return Row(
        f"Reported rate at a true {rate:.0%}", "", ours, "", "within 1 point", abs(mean(headlines) - rate) < 0.01
    )


def statistics_rows():
    suites = [[trial(0.9) for _ in range(20)] for _ in range(2000)]
    alarms = sum(any(verdict != Verdict.NO_REGRESSION for verdict, _, _ in suite) for suite in suites) / 2000
    runs = sum(now.runs for suite in suites for _, _, now in suite) / 40_000
    found = sum(trial(0.4)[0] == Verdict.REGRESSED for _ in range(2000)) / 2000
    return [
        Row("Unchanged suites that do not pass", "", f"{alarms:.1%}", "", "at most 5%", alarms <= 0.05),
        Row("Falls from 90% to 40% found", "", f"{found:.1%}", "", "at least 90%", found >= 0.9),
        Row("Runs of a test", "", f"{runs:.1f}", "", "under 10", runs < 10),
        rate_row(0.9, suites),
        *(rate_row(rate, [[trial(rate) for _ in range(20)] for _ in range(200)]) for rate in (0.8, 0.7)),
    ]


def seconds(package, *command, times=1):
    with tempfile.TemporaryDirectory() as folder:
        head = f"import time\nfrom {package} import AgentResult, agent_test, expect\n"
        Path(folder, "test_speed.py").write_text(head + "".join(map(TEST.format, range(20))))
        return median_seconds([run(*command, cwd=folder) for _ in range(times)])


def main():
    ours = seconds("invar_agents", OUR_BIN, "invar", "agent", "test", "--jobs", "20", times=RUNS)
    theirs = seconds("invarium", peer_bin("invarium==0.3.1"), "invarium", "test")
    rows = [*statistics_rows(), speedup("100 runs of 0.2 s, --jobs 20", theirs, ours, at_least=10)]
    return report("Agent tests", rows)


if __name__ == "__main__":
    sys.exit(main())
