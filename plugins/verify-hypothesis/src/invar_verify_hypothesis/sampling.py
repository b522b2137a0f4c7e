"""The searcher, which runs the stages in turn."""

from collections.abc import Iterable

from invar_core import Basis
from invar_python.search import Effort, Search
from invar_verify_hypothesis.sampler import Sampler, TimeIsUp
from invar_verify_hypothesis.stages import STAGES, Stage


def sample(search: Search, stages: Iterable[Stage] = STAGES) -> Effort:
    sampler = Sampler(search)
    try:
        for stage in stages:
            stage.run(sampler)
    except TimeIsUp:
        if sampler.is_overdue:
            detail = f"timeout_hypothesis ({search.budget.sampling_seconds:g} s) passed"
            return Effort(None, detail, ran_out_of_time=True)
    return Effort(Basis.SAMPLED if search.valid else None, f"{len(search.valid)} valid inputs")
