"""Model-written programs of parsers, regular expressions, checked subclasses and trees, each with a planted bug."""

from pathlib import Path

from planted import repaired_and_buggy
from projects import Sandbox

FILES = repaired_and_buggy(Path(__file__).with_name("cases") / "programs")


def guarded(version, settings, root):
    """The contract checks of one version of every program."""
    files = {name: text for name, text in FILES.items() if name.startswith(version)}
    ran = Sandbox(root).write(files | {"pyproject.toml": f"[tool.invar.guard]\n{settings}"}).invar("guard", "--json")
    checks = ran.checks("contract")
    assert {subject.partition("::")[0] for subject in checks} == set(files)
    assert not [each["detail"] for each in checks.values() if "crashed" in each["detail"]]
    assert not [each["detail"] for each in checks.values() if each["outcome"] == "unchecked"]
    return [subject for subject, each in checks.items() if each["outcome"] == "violated"], files


def test_three_bugs_in_four_are_found(tmp_path):
    violated, files = guarded("buggy", "max_paths = 4", tmp_path)
    assert len({subject.partition("::")[0] for subject in violated}) >= 0.75 * len(files)


def test_no_repaired_program_is_refuted(tmp_path):
    violated, _ = guarded("repaired", "max_examples = 15\nmax_paths = 2", tmp_path)
    assert violated == []
