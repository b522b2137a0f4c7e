"""This plugin's part of the instructions for coding agents."""

from invar_verify_strength.weakening.acceptance_file import NAME


def text() -> str:
    return f"""\
## Python: before you finish

Run `invar guard --base HEAD`. If you have committed since the task began, give the commit that you started from in
place of `HEAD`. It fails if a contract now accepts a worse result or refuses an input, or if a doctest, a setting or
another check is weaker than it was. Restore the check, and fix the code.

If the task calls for that change, show the finding to the user and say why. Only a person may accept it: never run the
`accept` command, and never edit `{NAME}`.
"""
