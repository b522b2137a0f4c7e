"""The searcher of `bench_ablation.py`. It runs every variant of the search on one function, each in a copy."""

import json
import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from attrs import evolve

from invar_core import hookimpl
from invar_python import Searcher
from invar_python.search import SearchOver, run_in_copy
from invar_verify_hypothesis.sampling import sample
from invar_verify_hypothesis.stages import STAGES

RESULTS = "ablation.jsonl"
WHOLE = "nothing"
LEFT_OUT = os.environ.get("LEFT_OUT", ",".join(stage.name for stage in STAGES))
VARIANTS = (WHOLE, *filter(None, LEFT_OUT.split(",")))
SEEDS = range(int(os.environ.get("RUNS", "3")))


def cpu_seconds():
    ended = os.times()
    return time.process_time() + ended.children_user + ended.children_system


def search_without(left_out, seed, search):
    """The stages that were begun, whether a bug was found, and the CPU seconds."""
    begun, started = [], cpu_seconds()

    def noted(stage, sampler):
        begun.append(stage.name)
        stage.run(sampler)

    search.budget = evolve(search.budget, seed=seed)
    with suppress(SearchOver), search.running():
        sample(search, [evolve(stage, run=partial(noted, stage)) for stage in STAGES if stage.name != left_out])
    return begun, (search.found is not None, cpu_seconds() - started)


def ablate(search):
    """Correct code is only timed, for which one seed is enough."""
    is_timed = name_of(search).startswith("correct/")
    results = {variant: [] for variant in VARIANTS}
    for seed in SEEDS[: 1 if is_timed else None]:
        begun, whole = run_in_copy(partial(search_without, WHOLE, seed, search))
        for variant, outcomes in results.items():
            # A stage cannot have found a bug that the whole search missed, or found before that stage began.
            matters = variant in begun and (is_timed or whole[0])
            outcomes.append(run_in_copy(partial(search_without, variant, seed, search))[1] if matters else whole)
    with Path(RESULTS).open("a", encoding="utf-8") as file:
        file.write(json.dumps([name_of(search), results]) + "\n")
    raise SearchOver


def name_of(search):
    codes = [function.__code__ for function in search.constants.functions]
    code = next(code for code in codes if code.co_name != "<lambda>")
    return f"{Path(code.co_filename).relative_to(Path.cwd()).as_posix()}::{code.co_qualname}:{codes[0].co_firstlineno}"


@hookimpl
def invar_searchers():
    yield Searcher(name="ablation", summary="Compares variants of the search.", search=ablate, order=0)
