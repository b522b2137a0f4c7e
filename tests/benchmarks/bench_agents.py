"""The regression verdicts by seeded simulation, and parallel runs against invarium.

REWARDS names a JSON file with a list of rewards, 0 or 1, for each of some real tasks, as a further mix.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from harness import OUR_BIN, ROOT, RUNS, Row, median_seconds, peer_bin, report, run, speedup
from invar_agents.settings import AgentSettings
from invar_agents.statistics import Verdict

sys.path.append(str(ROOT / "tests/support"))
from simulated_suites import FALLS, MIXES, simulate

SUITES = 1000
TEST = """@agent_test(runs=5)
def test_{}():
    time.sleep(0.2)
    return expect(AgentResult('a', 'b'), collect=True).did_not_error().verify()
"""


def share(trials, holds):
    return fmean(map(holds, trials))


def runs(trials):
    return fmean(trial.runs for trial in trials)


def row(figure, ours, target="", is_met=True):
    return Row(figure, "", ours, "", target, is_met)


def unchanged_row(name, trials, most_runs):
    fails, is_open = share(trials, lambda trial: trial.fails), share(trials, lambda trial: trial.is_inconclusive)
    ours = f"bless {trials[0].blessed}, test {runs(trials):.0f}; {fails:.1%} fail, {is_open:.1%} inconclusive"
    return row(f"{name}: unchanged", ours, f"{most_runs} runs, 5% fail", runs(trials) <= most_runs and fails <= 0.05)


def found_row(name, trials, holds=lambda trial: trial.fails, least=0.9):
    found, is_open = share(trials, holds), share(trials, lambda trial: trial.is_inconclusive)
    ours = f"{found:.1%} found, {is_open:.1%} inconclusive, in {runs(trials):.0f} runs"
    return row(name, ours, f"{least:.0%} found" if least else "", found >= least)


def rate_row(name, trials):
    bias = fmean(trial.rate.value - trial.true_rate for trial in trials)
    covered = share(trials, lambda trial: trial.rate.low <= trial.true_rate <= trial.rate.high)
    return row(
        f"{name}: reported rate", f"{100 * bias:+.1f} points; {covered:.0%} covered", "1 point", abs(bias) < 0.01
    )


def mix_rows(name, mix, **options):
    """Only the false alarms have a target where the mean is not 90%."""
    unchanged = simulate(SUITES, mix, **options)
    rows = [unchanged_row(name, unchanged, 220), rate_row(name, unchanged)]
    for kind, fall in FALLS.items():
        rows.append(found_row(f"{name}: {kind}", fallen := simulate(SUITES, mix, fall, **options)))
        if kind == "all fall":
            rows.append(rate_row(f"{name}, fallen", fallen))
    if fmean(trial.true_rate for trial in unchanged) > 0.85:
        return rows
    is_safe = share(unchanged, lambda trial: trial.fails) <= 0.05
    return [row(rows[0].figure, rows[0].ours, "5% fail", is_safe), *(row(one.figure, one.ours) for one in rows[1:])]


def one_falls_row(name, tests, rate, least, **options):
    trials = simulate(SUITES, lambda _: [0.9] * tests, lambda _, rates: [rate, *rates[1:]], **options)
    return found_row(f"{name}: one to {rate:.0%}", trials, lambda trial: trial.tests[0] == Verdict.REGRESSED, least)


def size_rows(name, tests, most_runs, least=0.0, **options):
    def mix(_):
        return [0.9] * tests

    yield unchanged_row(name, simulate(SUITES, mix, **options), most_runs)
    yield found_row(f"{name}: all fall", simulate(SUITES, mix, FALLS["all fall"], **options), least=0)
    yield one_falls_row(name, tests, 0.4, least, **options)
    yield one_falls_row(name, tests, 0.0, 0.9, **options)


def statistics_by_mix():
    mixes = dict(MIXES)
    if file := os.environ.get("REWARDS"):
        lists = list(json.loads(Path(file).read_text()).values())
        mixes["Real rates"] = lambda _: [fmean(rewards) for rewards in lists]
        # Few runs overstate how many tasks never or always pass, so also draw the rates that could have given them.
        mixes["Real rates, smoothed"] = lambda dice: [
            dice.betavariate(sum(rewards) + 0.5, len(rewards) - sum(rewards) + 0.5) for rewards in lists
        ]
    for name, mix in mixes.items():
        yield from mix_rows(name, mix)
    yield from mix_rows("All at 50%, baseline_runs = 20", MIXES["All at 50%"], settings=AgentSettings(baseline_runs=20))


def statistics_by_size():
    for tests in (1, 5, 20):
        yield from size_rows(f"{tests} tests", tests, 10 * tests, least=0.9)
    yield from size_rows("50 tests", 50, 220)
    yield one_falls_row("50 tests", 50, 0.1, 0)
    yield from size_rows("50 tests under pytest", 50, 320, in_rounds=False)
    yield from size_rows("50 tests, margin = 40", 50, 500, settings=AgentSettings(margin=40))


def seconds(package, *command, times=1):
    with tempfile.TemporaryDirectory() as folder:
        head = f"import time\nfrom {package} import AgentResult, agent_test, expect\n"
        Path(folder, "test_speed.py").write_text(head + "".join(map(TEST.format, range(20))))
        return median_seconds([run(*command, cwd=folder) for _ in range(times)])


def main():
    ours = seconds("invar_agents", OUR_BIN, "invar", "agent", "test", "--jobs", "20", times=RUNS)
    theirs = seconds("invarium", peer_bin("invarium==0.3.1"), "invarium", "test")
    rows = [
        *statistics_by_mix(),
        *statistics_by_size(),
        speedup("100 runs of 0.2 s, --jobs 20", theirs, ours, at_least=10),
    ]
    return report("Agent tests", rows)


if __name__ == "__main__":
    sys.exit(main())
