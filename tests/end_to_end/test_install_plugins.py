"""Each plugin works with only what it declares, and the others go on without it."""

import json
import shlex
from graphlib import TopologicalSorter

import pytest

from databases import temporary_database
from installs import Project, run, wheels_named
from plugin_trials import NEGATIVE_STOCK, TRIALS
from projects import Sandbox
from workspace import VERSION, member_folders, read_pyproject

PLUGINS = {folder.name: folder for folder in member_folders().values() if folder.parent.name == "plugins"}


def bases_of(plugin):
    declared = read_pyproject(PLUGINS[plugin])["project"]["dependencies"]
    return [name for name in PLUGINS if f"invar-{name}=={VERSION}" in declared]


@pytest.fixture(scope="session")
def environment(tmp_path_factory, strangers):
    """Shared, so that the libraries that stay are compiled once. `install_only` removes all others."""
    project = Project(tmp_path_factory.mktemp("environment"), strangers)
    project.create_venv()
    return project


def install_only(environment, wheels, *names):
    wanted = [wheels_named(wheels, name)[0] if name.startswith("invar") else name for name in names]
    environment.uv_install("--exact", "--find-links", wheels, "--find-links", environment.strangers, *wanted)


def loaded_plugins(environment):
    listed = json.loads(environment.invar("plugins", "--json").stdout)["plugins"]
    assert [each for each in listed if each["error"]] == []
    return {each["name"] for each in listed}


def succeeds(trial, environment, folder):
    """Whether it gave its evidence, and all that it printed."""
    folder.mkdir()
    project = Sandbox(folder).write({"pyproject.toml": "[tool.invar]\n", **trial.committed})
    project.commit()
    project.write(trial.files)
    program, *arguments = shlex.split(trial.command)
    with temporary_database(trial.engine or "sqlite", folder) as database:
        variables = {"DATABASE_URL": database.run(NEGATIVE_STOCK).url} if trial.engine else {}
        done = run(environment.python.with_name(program), *arguments, cwd=folder, check=False, **variables)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode == trial.exit_code and trial.evidence in done.stdout, done.stdout + done.stderr


def test_every_plugin_has_a_trial():
    assert TRIALS.keys() == PLUGINS.keys(), "see tests/support/plugin_trials.py"


@pytest.mark.parametrize("plugin", TRIALS)
def test_a_plugin_works_alone_and_leaves_what_it_builds_on_working(plugin, environment, wheels, tmp_path):
    trial = TRIALS[plugin]
    install_only(environment, wheels, f"invar-{plugin}", *trial.beside)
    companions = {name.removeprefix("invar-") for name in trial.beside} & PLUGINS.keys()
    rest = {"core", *companions, *(base for each in (plugin, *companions) for base in bases_of(each))}
    assert loaded_plugins(environment) == {plugin, *rest}
    is_done, output = succeeds(trial, environment, tmp_path / "installed")
    assert is_done, output

    environment.uv("pip", "uninstall", f"invar-{plugin}")
    assert loaded_plugins(environment) == rest
    is_done, output = succeeds(trial, environment, tmp_path / "uninstalled")
    assert not is_done, f"The trial does not need the plugin:\n{output}"
    for other in companions or bases_of(plugin):
        is_done, output = succeeds(TRIALS[other], environment, tmp_path / other)
        assert is_done, output


def test_all_plugins_install_together_and_leave_one_by_one(environment, wheels):
    remaining = list(TopologicalSorter({name: bases_of(name) for name in PLUGINS}).static_order())
    install_only(environment, wheels, *(f"invar-{name}" for name in remaining))
    while remaining:
        assert loaded_plugins(environment) == {"core", *remaining}
        environment.uv("pip", "uninstall", f"invar-{remaining.pop()}")
    assert loaded_plugins(environment) == {"core"}
