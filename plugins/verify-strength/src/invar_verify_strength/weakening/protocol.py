"""This plugin's part of the instructions for coding agents."""


def text() -> str:
    return """\
## Python: before you finish

Run `invar guard --base HEAD`. If you have committed since the task began, give the commit that you started from in
place of `HEAD`. It fails if a contract now accepts a worse result or refuses an input, or if a test, a doctest, an
invariant, an agent test, a query rule or a setting is weaker than it was. Restore the check, and fix the code.

If the task calls for that change, show the finding to the user and say why. Only a person may accept it: never run the
`accept` command, and never edit `invar-accepted.jsonl`.
"""
