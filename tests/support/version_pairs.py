"""Projects with two versions, written as one text in which <<old|||new>> marks what differs."""

import re
import textwrap

HEADER = """\
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Annotated
from invar_runtime import invariant, post, pre, raises, skip_property_test, strategy
"""
# The guard's other layers do not bear on these tests, and mypy is the slowest.
QUICK = {"mypy.ini": "[mypy]\nignore_errors = True\n"}
_DIFFERENCE = re.compile(r"<<(.*?)\|\|\|(.*?)(?<!\s>)>>(?!>)", re.DOTALL)


def commit_then_edit(sandbox, files):
    """Commits the old version of each file, and leaves the new one in the working tree. An empty file is absent."""
    for version in (r"\1", r"\2"):
        for name, text in files.items():
            sandbox.write({name: (content := _DIFFERENCE.sub(version, textwrap.dedent(text)))})
            if text and not content.strip():
                (sandbox.root / name).unlink()
        if version == r"\1":
            sandbox.commit()
    return sandbox


def compare_only(sandbox, *arguments):
    """Commits the new version too. With nothing changed since then, the guard runs no layer but the comparison."""
    sandbox.commit()
    return sandbox.invar("guard", "--changed", "--base", "HEAD~1", "--json", *arguments)


def read_pairs(path):
    """The files of a package for each pair, and each pair's expected outcome."""
    files, expected = {}, {}
    for name, outcome, body in re.findall(r"^=== (\w+): (\w+)\n(.*?)(?=^=== |\Z)", path.read_text(), re.M | re.S):
        main, *others = re.split(r"^--- (\S+)\n", body, flags=re.M)
        files |= {f"{name}/__init__.py": "", f"{name}/main.py": HEADER + main}
        files |= {f"{name}/{file}": text for file, text in zip(others[::2], others[1::2], strict=True)}
        expected[name] = outcome
    return files, expected


def outcomes(ran, names):
    """For each package: the changes that were reported, or else whether it was left unchecked."""
    found = {name: set() for name in names}
    for issue in ran.json["issues"]:
        if issue["code"] in ("contract_weakened", "doctest_weakened", "skip_added", "not_compared"):
            found[issue["subject"].partition("/")[0]].add(issue["evidence"].get("change", "unchecked"))
    return {name: " ".join(sorted(changes)) or "held" for name, changes in found.items()}
