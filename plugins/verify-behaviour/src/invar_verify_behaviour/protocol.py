"""This plugin's part of the instructions for coding agents."""


def text() -> str:
    return """\
## Python: changed behaviour

`--base` also runs the old and the new version of each function that you changed. `behaviour_changed` shows a call on
which they differ. If the task calls for that change, add a test or doctest that fails without it. Otherwise restore
the behaviour. Tell the user of every change that the report lists.
"""
