"""What a release offered stays: exports with their parameters, commands, flags, tools, settings and JSON keys."""

import surface


def test_nothing_public_is_gone_and_all_that_is_new_is_pinned():
    pinned, current = surface.pinned(), surface.current()
    assert sorted(pinned - current) == [], "programs written against an earlier release rely on these"
    assert sorted(current - pinned) == [], "if these are meant to be public for good, run `make surface`"
