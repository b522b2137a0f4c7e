"""Dividing units of work between shards."""

from hypothesis import given, settings
from hypothesis import strategies as st

from invar_core.shards import balanced


@settings(derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.text(max_size=3), st.integers(0, 100), max_size=30), st.integers(1, 8), st.integers(0, 300))
def test_each_unit_is_in_one_share_and_none_could_finish_sooner_elsewhere(times, count, head_start):
    shares = balanced(times, count, head_start)

    assert sorted(unit for share in shares for unit in share) == sorted(times)
    assert shares == balanced(dict(reversed(times.items())), count, head_start)
    loads = [sum(map(times.get, share)) + (0 if index else head_start) for index, share in enumerate(shares)]
    for share, load in zip(shares, loads, strict=True):
        assert not share or load - min(map(times.get, share)) <= min(loads)
