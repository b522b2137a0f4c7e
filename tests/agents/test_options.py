"""Which of flags, settings and `invarium.json` decides."""

import json

import pytest

from invar_agents import AdapterConfig, InvariumConfig, PythonAdapter, load_config
from invar_agents.options import resolve_options
from invar_core import Context, Kernel, UsageError


def options(sandbox, *arguments, **flags):
    return resolve_options(Context(kernel=Kernel(sandbox.root), base=sandbox.root), *arguments, **flags)


def test_each_source_outranks_the_one_before(sandbox):
    sandbox.write({"invarium.json": '\ufeff{"path": "suite", "runs": 2, "filter": "a", "fail_on_regression": true}'})
    found = options(sandbox)
    assert (found.path.name, found.filter, found.settings.runs) == ("suite", "a", 2)
    assert found.settings.fail_on_regression
    assert options(sandbox.write({"suite/invarium.json": '{"runs": 3}'})).settings.runs == 3
    found = options(sandbox.write({"invar.toml": '[agents]\nruns = 4\npath = "other"\n'}))
    assert (found.path.name, found.settings.runs) == ("other", 4)
    found = options(sandbox, "suite", "b", fail_on_regression=False)
    assert (found.path.name, found.filter, found.settings.fail_on_regression) == ("suite", "b", False)


def test_a_tests_own_runs_yield_only_to_the_flag(scripted, run_counts):
    file = scripted.write({"invarium.json": '{"runs": 2}'}).root / "test_x.py"
    file.write_text(file.read_text().replace("@agent_test()", "@agent_test(runs=3)", 1))
    scripted.invar("agent", "test")
    assert run_counts() == {"test_books": (3, 3), "test_pays": (2, 2)}
    scripted.invar("agent", "test", "--runs", "1")
    assert run_counts() == {"test_books": (1, 1), "test_pays": (1, 1)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "not valid JSON"), ("[]", "cannot be used"), ('{"runs": 0}', "runs"), ('{"Runs": 2}', "Write 'runs'")],
)
def test_a_bad_file_is_refused_with_its_cause(sandbox, text, cause):
    with pytest.raises(UsageError, match=cause):
        options(sandbox.write({"invarium.json": text}))


def test_a_config_survives_its_file_and_builds_its_adapter(sandbox):
    adapter = AdapterConfig("http", "http://localhost:8000/agent", response_cost_key=None)
    config = InvariumConfig(runs=2, filter_pattern="a", adapter=adapter)
    assert load_config(sandbox.write({"invarium.json": json.dumps(config.to_dict())}).root) == config
    assert (adapter.build().url, adapter.build().response_cost_key) == (adapter.url, None)
    assert isinstance(AdapterConfig.from_dict({"type": "Python"}).build(), PythonAdapter)
    with pytest.raises(ValueError, match="needs a url"):
        AdapterConfig("http").build()


def test_config_init_keeps_an_existing_file(sandbox):
    assert sandbox.write({"invarium.json": "{}"}).invar("agent", "config", "init").exit_code == 1
    assert (sandbox.root / "invarium.json").read_text() == "{}"
