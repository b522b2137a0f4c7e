from invar_agents.statistics import Judge, Tally, Verdict, false_alarm_chance, level_for_each_look


def test_repeated_looks_are_corrected_for():
    assert false_alarm_chance(30, 60, level_for_each_look(30, 60, 0.0025)) <= 0.0025
    assert false_alarm_chance(30, 60, 0.0025) > 0.0025


def test_the_three_verdicts():
    judge = Judge(tests=20)
    assert judge.verdict(Tally(27, 3), Tally(2, 10)) == Verdict.REGRESSED
    assert judge.verdict(Tally(27, 3), Tally(18, 2)) == Verdict.NO_REGRESSION
    assert judge.verdict(Tally(27, 3), Tally(3, 2)) == Verdict.INCONCLUSIVE
    assert judge.more_runs(Tally(27, 3), Tally(3, 2)) > 0
