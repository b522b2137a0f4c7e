"""Tab, through the script that a real bash loads."""

import os
import subprocess

import pytest

from projects import INVAR

SCRIPT = """
eval "$(_INVAR_COMPLETE=bash_source invar)"
compopt() { echo "$2"; }
COMP_WORDS=(invar "$@") COMP_CWORD=$#
_invar_completion invar
echo "${COMPREPLY[@]}"
"""
FILE_NAMES = ["default"]


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["gu"], ["guard"]),
        (["agent", "b"], ["baseline", "bless"]),
        (["invariants", "sug"], ["suggest"]),
        (["guard", "--wa"], ["--watch"]),
        (["guard", "--mu"], ["--mutation"]),
        (["check", "--format", "j"], ["json", "junit"]),
        (["check", "--skip", "d"], ["data"]),
        (["rules", "missing_con"], ["missing_contract"]),
        (["guard", ""], FILE_NAMES),
        (["check", "--output", ""], FILE_NAMES),
    ],
)
def test_tab_offers_commands_flags_and_values_and_runs_no_project_code(sandbox, words, offered):
    sandbox.write({"invar.toml": 'local_plugins = ["local.py"]', "local.py": "open('ran', 'w').close()"})
    variables = os.environ | {"PATH": f"{INVAR.parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", SCRIPT, "-", *words], cwd=sandbox.root, env=variables, capture_output=True)
    assert (done.stdout.decode().split(), done.stderr) == (offered, b"")
    assert not (sandbox.root / "ran").exists()
