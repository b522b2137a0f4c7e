"""Case files that state their own verdicts, in a comment on each `def` or `class` line: `# -> held`.

After the arrow stands an outcome or an issue's code, and then perhaps words that the report must have.
"""

import re
import shutil
import subprocess
import sys

from projects import Sandbox

# Small searches, and a mypy that leaves the libraries unread.
QUICK = '[tool.mypy]\nfollow_imports = "skip"\n[tool.invar.guard]\nmax_examples = 20\nmax_paths = 8\n'
_STATED = re.compile(r"^( *)(?:async def|def|class) (\w+).*?(?:  # -> (\w+) ?(.*))?$", re.MULTILINE)
_PASTE = """
import importlib, sys
names = vars(importlib.import_module(sys.argv[1]))
for call in sys.argv[2:]:
    try:
        eval(call, names)
    except Exception:
        continue
    sys.stderr.write(f"{call}\\n")
"""


def guarded(cases, folder):
    for case in cases.glob("*.py"):
        shutil.copy(case, folder)
    return Sandbox(folder).write({"pyproject.toml": QUICK}).invar("guard", "--json")


def stated(case):
    found, owner = {}, ""
    for indent, name, verdict, words in _STATED.findall(case.read_text(encoding="utf-8")):
        owner = owner if indent else name
        if verdict:
            found[f"{case.name}::{f'{owner}.' if indent else ''}{name}"] = (verdict, words)
    return found


def refutations(ran, case):
    issues = (each for each in ran.json["issues"] if each["subject"].startswith(f"{case.name}::"))
    return {each["subject"]: each for each in issues if {"call", "example"} & each["evidence"].keys()}


def disagreements(ran, case):
    """By subject, what was reported where it is not what the file states. A check that it does not state must hold."""
    expected, issues = stated(case), refutations(ran, case)
    assert expected
    checks = {name: each for name, each in ran.checks("contract").items() if name.startswith(f"{case.name}::")}
    reported = {name: (each["outcome"], each["detail"]) for name, each in checks.items()}
    reported |= {name: (each["code"], each["message"]) for name, each in issues.items()}
    wrong = {}
    for name in expected.keys() | reported.keys():
        verdict, words = expected.get(name, ("held", ""))
        outcome, text = reported.get(name, ("absent", ""))
        if outcome != verdict or words not in text or "second time" in text:
            wrong[name] = (outcome, text)
    return wrong


def calls_that_pass(ran, case, folder, **variables):
    """The counterexamples that the library accepts in a plain interpreter, but for those that only the guard sees."""
    issues = refutations(ran, case).values()
    calls = [each["evidence"].get("call") for each in issues if "unseen" not in each["subject"]]
    command = [sys.executable, "-c", _PASTE, case.stem, *filter(None, calls)]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=True)
    return done.stderr.splitlines()
