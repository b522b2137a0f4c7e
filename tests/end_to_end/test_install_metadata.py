"""The lists that no glob can fill are up to date, and no package can pull in a stranger's."""

import re

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from workspace import ROOT, VERSION, member_folders, package_folders, read_pyproject, tracked_files

SETTINGS = read_pyproject(ROOT)


def requirements_of(folder):
    project = read_pyproject(folder)["project"]
    groups = [project.get("dependencies", []), *project.get("optional-dependencies", {}).values()]
    return [Requirement(line) for group in groups for line in group]


def pins():
    return (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()


def test_uv_takes_every_member_from_the_workspace():
    assert SETTINGS["tool"]["uv"]["sources"] == {name: {"workspace": True} for name in member_folders()}


def test_import_contracts_cover_every_member():
    modules = {file.parent.name for folder in member_folders().values() for file in folder.glob("src/*/__init__.py")}
    linter = SETTINGS["tool"]["importlinter"]
    layers = next(contract["layers"] for contract in linter["contracts"] if contract["type"] == "layers")
    assert set(linter["root_packages"]) == modules
    assert set(re.findall(r"\w+", " ".join(layers))) == modules


@pytest.mark.parametrize("name", package_folders())
def test_our_packages_pin_each_other_to_a_version_that_no_index_can_hold(name):
    folder = package_folders()[name]
    assert read_pyproject(folder)["project"]["version"] == VERSION
    for requirement in requirements_of(folder):
        if canonicalize_name(requirement.name).startswith("invar"):
            assert requirement.name in package_folders()
            assert str(requirement.specifier) == f"=={VERSION}"


def test_the_runtime_has_no_dependencies():
    assert requirements_of(ROOT / "invar_runtime") == []


def test_constraints_pin_every_direct_dependency():
    needed = [Requirement(line) for line in SETTINGS["dependency-groups"]["dev"]]
    for folder in member_folders().values():
        needed += map(Requirement, read_pyproject(folder)["project"].get("dependencies", []))
    names = {canonicalize_name(each.name) for each in needed if each.marker is None or each.marker.evaluate()}
    pinned = {line.partition("==")[0] for line in pins()}
    assert names - pinned - set(member_folders()) == set(), "run `make constraints`"


def test_no_download_address_is_committed():
    assert [line for line in pins() if not re.fullmatch(r"[a-z0-9-]+==[\w.]+", line)] == []
    assert [file for file in tracked_files() if file.name == "uv.lock" or file.match("pylock*.toml")] == []


@pytest.mark.parametrize("folder", [ROOT, *package_folders().values()], ids=["invar-suite", *package_folders()])
def test_every_package_is_described_and_carries_the_licence(folder):
    """A wheel is built from its own folder alone, so each has a copy."""
    project = read_pyproject(folder)["project"]
    assert {"description", "readme", "requires-python", "authors", "keywords", "classifiers"} <= project.keys()
    assert (project["license"], project["license-files"]) == ("MIT", ["LICENSE"])
    assert (folder / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()
    assert (folder / project["readme"]).read_text(encoding="utf-8").startswith("# ")
    assert folder == ROOT or list(folder.glob("src/*/py.typed"))
