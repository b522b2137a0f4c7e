"""Each documented way to install gives our own packages, and a guard that works."""

import json

import pytest

from installs import Project, wheels_named
from workspace import ROOT, VERSION, default_packages, member_folders

MODULE = '''\
from invar_runtime import post, pre


@pre(lambda stock, sold: stock >= 0 and sold >= 0)
@post(lambda result: result >= 0)
def remaining(stock: int, sold: int) -> int:
    """What is left to sell.

    >>> remaining(5, 2)
    3
    """
    return {expression}
'''
ONE_VERIFIER = ["invar-core", "invar-contracts", "invar-python", "invar-verify-hypothesis"]


@pytest.fixture(scope="session")
def git_url(repository):
    return f"git+{repository.as_uri()}"


@pytest.fixture
def project(tmp_path, strangers):
    return Project(tmp_path, strangers)


def guard(project, expression, exit_code):
    module = project.root / "shop/core/stock.py"
    module.parent.mkdir(parents=True, exist_ok=True)
    module.write_text(MODULE.format(expression=expression))
    done = project.invar("guard", "--json")
    assert done.returncode == exit_code, done.stdout + done.stderr
    return json.loads(done.stdout)


def assert_passes_correct_code(project):
    report = guard(project, "max(stock - sold, 0)", exit_code=0)
    assert [check["outcome"] for check in report["checks"] if check["kind"] == "contract"] == ["held"]
    return report


def assert_refutes_a_bug(project):
    report = guard(project, "stock - sold", exit_code=1)
    [call] = [issue["evidence"]["call"] for issue in report["issues"] if issue["code"] == "postcondition_violated"]
    assert eval(call, {"remaining": lambda stock, sold: 0 <= stock < sold})


def assert_has_only(project, names):
    assert project.invar_packages() == dict.fromkeys(names, VERSION)


def assert_suite_works(project):
    assert_has_only(project, default_packages())
    report = assert_passes_correct_code(project)
    assert {"contract", "doctest", "types"} <= {check["kind"] for check in report["checks"]}
    assert_refutes_a_bug(project)


def test_pip_installs_the_suite_from_git(project, git_url):
    project.create_venv(with_pip=True)
    project.pip_install(git_url)
    assert_suite_works(project)


def test_pip_installs_the_suite_from_wheels(project, wheels):
    project.create_venv()
    project.pip_install("--find-links", wheels, *wheels_named(wheels, "invar-suite"))
    assert_suite_works(project)


def test_uv_adds_the_suite_from_git(project, git_url):
    project.uv_add(git_url)
    assert_suite_works(project)


def test_uv_adds_the_suite_from_wheels(project, wheels):
    project.uv_add(*wheels_named(wheels, *default_packages()))
    assert_suite_works(project)


def test_the_newest_pip_is_still_given_the_members_as_paths(project, repository):
    """The metadata hook knows pip by a variable that pip does not promise to keep."""
    project.create_venv()
    done = project.pip_install("--dry-run", "--no-deps", "--quiet", "--report", "-", repository)
    [suite] = json.loads(done.stdout)["install"]
    assert f"invar-core @ {(repository / 'invar_core').as_uri()}" in suite["metadata"]["requires_dist"]


def test_one_verifier_selected_by_subdirectory_refutes_a_bug(project, git_url):
    project.create_venv()
    folders = [member_folders()[name].relative_to(ROOT).as_posix() for name in ONE_VERIFIER]
    project.pip_install(*(f"{git_url}#subdirectory={folder}" for folder in folders))
    assert_has_only(project, ONE_VERIFIER)
    assert_refutes_a_bug(project)


def test_the_host_works_alone(project, wheels):
    project.create_venv()
    project.uv_install(*wheels_named(wheels, "invar-core"))
    assert_has_only(project, ["invar-core"])

    version = project.invar("version")
    assert version.returncode == 0
    assert VERSION in version.stdout
    assert project.invar("plugins").returncode == 0

    refused = project.invar("guard")
    assert refused.returncode == 2
    assert "guard" in refused.stderr
    assert "plugin" in refused.stderr
    assert "Traceback" not in refused.stderr


@pytest.mark.parametrize("install", [Project.pip_install, Project.uv_install], ids=["pip", "uv"])
def test_a_lone_plugin_fails_rather_than_take_a_strangers_host(project, wheels, install):
    project.create_venv()
    # This plugin needs only our packages, so nothing else can be what is missing.
    done = install(project, "--no-index", *wheels_named(wheels, "invar-inputs-returns"), check=False)
    assert done.returncode == 1
    assert f"invar-core=={VERSION}" in done.stderr or f"invar-python=={VERSION}" in done.stderr
    assert_has_only(project, [])


def test_uninstalling_one_plugin_leaves_the_rest_working(project, wheels):
    project.create_venv()
    project.uv_install(*wheels_named(wheels, *default_packages()))
    project.pip("uninstall", "--yes", "invar-verify-crosshair")
    assert_has_only(project, default_packages() - {"invar-verify-crosshair"})

    listed = project.invar("plugins")
    assert listed.returncode == 0
    assert "verify-hypothesis" in listed.stdout
    assert "verify-crosshair" not in listed.stdout
    assert_passes_correct_code(project)
    assert_refutes_a_bug(project)
