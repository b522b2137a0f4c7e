"""The cache and `--changed` give the verdict of a full run."""

import pytest

from invar_core.confinement.seccomp import can_supervise
from projects import Sandbox

SETTINGS = '[guard]\nskip_verifiers = ["mypy"]\n'
# An expression that gives 5, and the file that makes it give something else.
READERS = {
    "outside": ("int(open('../rate').read())", "../rate"),
    "ignored": ("int(open('ignored/rate').read())", "ignored/rate"),
    "computed": ("importlib.import_module('rules.' + 'uk').RATE", "rules/uk.py"),
    "new_module": ("7 if importlib.util.find_spec('rules.fr') else 5", "rules/fr.py"),
    "looked_for": ("7 if os.access('flag', os.F_OK) else 5", "flag"),
    "listed": ("4 + len(os.listdir('rates'))", "rates/new"),
}
if can_supervise():
    READERS |= {
        "in_c": ("__import__('duckdb').sql(\"from 'rates.csv'\").fetchall()[0][0]", "rates.csv"),
        "in_child": ("int(subprocess.check_output(['cat', 'for_child']))", "for_child"),
    }
FIVE = {"rules/uk.py": "RATE = 5", "rates.csv": "r\n5\n", "rates/old": "", "rules/__init__.py": ""}
FIVE |= dict.fromkeys(("../rate", "ignored/rate", "for_child"), "5")


def module(expression):
    return f'"""\n>>> {expression}\n5\n"""\nimport importlib.util, os, subprocess\n'


@pytest.fixture
def project(tmp_path):
    files = {f"{name}_reader.py": module(expression) for name, (expression, _) in READERS.items()}
    files |= {"other.py": module("5"), "invar.toml": SETTINGS, ".gitignore": "ignored\n"}
    (tmp_path / "project").mkdir()
    project = Sandbox(tmp_path / "project").write(files | FIVE)
    project.commit()
    return project


def verdicts(project, *flags, **variables):
    checks = project.invar("guard", "--json", *flags, **variables).checks("doctest")
    return {name: (check["outcome"], check["cached"]) for name, check in checks.items()}


def change_every_input(project):
    project.write({path: FIVE.get(path, "").replace("5", "7") for _, path in READERS.values()})


def test_a_result_is_reused_until_what_it_read_changes(project):
    verdicts(project)
    assert set(verdicts(project.write({"README.md": ""})).values()) == {("held", True)}
    change_every_input(project)
    failing = {f"{name}_reader.py": ("violated", False) for name in READERS}
    assert verdicts(project) == failing | {"other.py": ("held", True)}


def test_changed_finds_the_same_failures_with_a_cold_cache_and_a_warm_one(project):
    change_every_input(project)
    for _ in range(2):
        found = {name: outcome for name, (outcome, _) in verdicts(project, "--changed").items()}
        assert found == {f"{name}_reader.py": "violated" for name in READERS}


def test_changed_sees_data_outside_git_when_the_tree_is_clean(project):
    verdicts(project)
    assert verdicts(project, "--changed") == {}
    assert verdicts(project.write({"../rate": "7"}), "--changed").keys() == {"outside_reader.py"}


@pytest.mark.skipif(not can_supervise(), reason="it needs seccomp's notifications")
def test_variables_count_for_a_child_process_and_a_listing_and_no_value_is_stored(sandbox):
    files = {
        "child.py": module("int(subprocess.check_output('echo ${RATE:-5}', shell=True))"),
        "listing.py": module("5 + sum(name == 'RATE' for name in os.environ)"),
        "secret.py": module("len(os.environ['API_TOKEN']) // 3"),
    }
    sandbox.write(files | {"invar.toml": SETTINGS})
    verdicts(sandbox, API_TOKEN="hunter2-hunter2")
    assert verdicts(sandbox, API_TOKEN="hunter2-hunter2", RATE="7") == {
        "child.py": ("violated", False),
        "listing.py": ("violated", False),
        "secret.py": ("held", True),
    }
    assert not any(b"hunter2" in file.read_bytes() for file in sandbox.root.rglob("*") if file.is_file())


def test_without_a_supervisor_a_result_that_used_a_c_extension_is_not_reused(sandbox):
    files = {"plain.py": module("5"), "native.py": module("5 if __import__('duckdb') else 0")}
    verdicts(sandbox.write(files | {"invar.toml": f"{SETTINGS}kernel_confinement = false"}))
    assert verdicts(sandbox) == {"plain.py": ("held", True), "native.py": ("held", False)}
