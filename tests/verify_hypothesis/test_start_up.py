"""The internals that `shorten_start_up` replaces are still there to replace."""

from hypothesis.internal import charmap
from hypothesis.internal.conjecture import providers

from invar_verify_hypothesis import start_up


def test_hypothesis_still_has_the_internals():
    assert "_charmap" in vars(charmap)
    assert {"_get_local_constants", "_local_constants"} <= vars(providers).keys()


def test_the_short_table_has_every_category_of_the_full_one():
    assert start_up._CATEGORIES.keys() == charmap.charmap().keys()
