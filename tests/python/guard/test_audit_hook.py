"""An outside audit gets a flag, a tool parameter and settings, as the built-in ones do."""

import pytest
from attrs import frozen

from invar_core import Basis, Check, Kernel, Outcome, Report, SettingsTable, UsageError, hookimpl, kernel
from invar_core.weakening import Weakening, change_id
from invar_dev import TemporaryProject
from invar_python import Audit
from projects import Sandbox

FILES = {"a.py": "A = 1\n"}


@frozen(kw_only=True)
class Limits:
    most_lines: int = 10


def count_lines(audit):
    most = audit.run.project.context.settings("guard", Limits).most_lines
    return Report(checks=(Check("project", "line-count", Outcome.HELD, Basis.OBSERVED, f"at most {most}"),))


class Giving:
    def __init__(self, name="line-count", run=count_lines, **more):
        self.audit = Audit(name=name, summary="Also count the lines.", run=run, **more)

    @hookimpl
    def invar_audits(self):
        yield self.audit

    @hookimpl
    def invar_settings(self):
        yield SettingsTable(name="limits", inside="guard", model=Limits, stricter={"most_lines": "lower"})


def details(report, kind="line-count"):
    return [check.detail for check in report.checks if check.kind == kind]


def guard(*flags, settings="", plugin=None):
    with TemporaryProject({**FILES, "invar.toml": settings}, plugins=[plugin or Giving()]) as project:
        return project.invar("guard", "--static", "--json", *flags)


def test_the_flag_is_in_the_help_and_runs_the_audit():
    assert "--line-count Also count the lines." in " ".join(guard("--help").stdout.split())
    assert (details(guard().report), details(guard("--line-count").report)) == ([], ["at most 10"])


def test_the_tool_has_the_flag(sandbox):
    host = Kernel(sandbox.write(FILES).root, plugins=[Giving()])
    [schema] = [tool["input_schema"] for tool in host.get_available_tools() if tool["name"] == "invar_guard"]
    assert schema["properties"]["line_count"] == {
        "type": "boolean",
        "description": "Also count the lines.",
        "default": False,
    }
    assert "audits" not in schema["properties"]
    assert details(Report.from_dict(host.call("invar_guard", {"static": True, "line_count": True}))) == ["at most 10"]
    for wrong, cause in (({"line_count": "yes"}, "true or false"), ({"audits": ["line-count"]}, "unknown key")):
        with pytest.raises(UsageError, match=cause):
            host.call("invar_guard", wrong)


@pytest.mark.parametrize("name", ["strict", "all", "json", "no-cache", "no_cache", "audits", "Lines", "import"])
def test_a_name_that_cannot_be_its_flag_is_refused(name):
    ran = guard(plugin=Giving(name))
    assert (ran.exit_code, ran.json["error"]["code"]) == (2, "name_clash")


@pytest.mark.parametrize("run", [lambda audit: 1 / 0, lambda audit: None, lambda audit: Report(), lambda audit: exit()])
def test_an_audit_that_gives_no_check_leaves_the_run_incomplete(run):
    assert guard("--line-count", plugin=Giving(run=run)).exit_code == 3


def test_keys_added_to_a_table_are_read_and_checked():
    assert details(guard("--line-count", settings="[guard]\nmost_lines = 3\nmax_paths = 5").report) == ["at most 3"]
    for wrong in ('most_lines = "3"', "most_lanes = 3"):
        assert "guard.most_l" in guard("--line-count", settings=f"[guard]\n{wrong}").json["error"]["message"]
    assert [issue.code for issue in guard(settings="[limits]\nmost_lines = 3").report.issues] == ["settings_ignored"]


def test_base_compares_added_keys_and_runs_every_audit_that_compares():
    plugin = Giving(run=lambda audit: [Weakening("shorter", "a.py", "it is shorter", change_id("a"))], compares=True)
    settings = "[guard]\nmost_lines = 3\nmutation_enabled = true"
    with TemporaryProject({**FILES, "invar.toml": settings}, plugins=[plugin]) as project:
        Sandbox(project.root).commit()
        project.write({"invar.toml": "[guard]\nmost_lines = 4"})
        issues = project.invar("guard", "--static", "--base", "HEAD", "--json").report.issues
        assert "--line-count" not in project.invar("guard", "--help").stdout
    assert sorted(issue.message for issue in issues) == [
        "guard.most_lines went from 3 to 4",
        "it is shorter",
        "mutation_enabled went from true to false",
    ]


def test_the_keys_of_absent_plugins_load_and_an_absent_audit_is_no_pass(monkeypatch):
    kept = [plugin for plugin in kernel.installed_plugins() if plugin.name in ("python", "python-rules")]
    monkeypatch.setattr(kernel, "installed_plugins", lambda: kept)
    assert guard(settings="[guard]\ntimeout_mypy = 5\nmutation_timeout = 5\nmutation_enabled = false").exit_code == 0
    ran = guard(settings="[guard]\nmutation_enabled = true")
    assert ran.exit_code == 3
    assert details(ran.report, "mutation") == ["no installed plugin does this. Install invar-verify-strength"]
    assert guard("--mutation").exit_code == 2
