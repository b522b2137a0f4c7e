import pytest

from installs import UV, commit_working_tree, run, write_empty_wheel
from workspace import VERSION, member_folders


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    commit_working_tree(folder)
    return folder


@pytest.fixture(scope="session")
def wheels(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    run(UV, "build", "--all-packages", "--out-dir", folder, cwd=repository)
    return folder


@pytest.fixture(scope="session")
def strangers(tmp_path_factory):
    """What an index could hold under our names: the same public version, and a newer one."""
    folder = tmp_path_factory.mktemp("strangers")
    for name in ["invar", "invar-runtime", "invar-suite", "invar-tools", *member_folders()]:
        for version in (VERSION.partition("+")[0], "99.0"):
            write_empty_wheel(folder, name, version)
    return folder
