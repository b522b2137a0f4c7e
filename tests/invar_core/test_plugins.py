import subprocess
import sys

import pytest

HEAD = "from invar_core import *\n"
BROKEN = {
    "import absent_engine": "No module named 'absent_engine'",
    "def broken(:": "SyntaxError",
    "raise SystemExit(0)": "SystemExit",
    "INVAR_API = 99": "needs plugin API 99",
    "@hookimpl\ndef invar_operation(): ...": "Did you mean 'invar_operations'?",
    "@hookimpl\ndef invar_operations(extra): ...": "extra",
    "@hookimpl\ndef invar_operations(): return 1 / 0": "ZeroDivisionError",
    "@hookimpl\ndef invar_operations(): return ['text']": "not a Operation",
    "@hookimpl\ndef invar_hookspecs(): return [int]": "hook specs were refused",
}


def giving(name, run="absent:run"):
    operation = f"Operation(name={name!r}, summary='', run={run!r}, effect=Effect.READ)"
    return f"{HEAD}@hookimpl\ndef invar_operations(): yield {operation}"


@pytest.mark.parametrize(("source", "reason"), BROKEN.items())
def test_a_broken_plugin_is_named_and_leaves_the_run_incomplete(host, shop, source, reason):
    shop(broken=HEAD + source)
    ran = host("audit", "--json")
    assert (ran.exit_code, ran.checks("audit")["till"]["outcome"]) == (3, "held")
    assert reason in ran.checks("plugin")["broken"]["detail"]
    listed = host("plugins")
    assert listed.exit_code == 3 and reason in listed.stdout and "shop quote" in listed.stdout


@pytest.mark.parametrize("name", ["shop quote", "shop-quote"])
def test_a_clash_names_both_plugins(host, shop, name):
    shop(rival=giving(name))
    ran = host("audit")
    assert ran.exit_code == 2 and "'rival'" in ran.stderr and "'shop'" in ran.stderr


def test_two_plugins_with_one_name(host, shop):
    shop(core="")
    assert "invar-core and core.py" in host("version").stderr


def test_required_plugins(host, shop):
    shop("required_plugins = ['invar-shop']")
    assert host("audit").exit_code == 0
    shop("required_plugins = ['sql']")
    ran = host("audit", "--json")
    assert (ran.exit_code, ran.json["error"]["code"]) == (2, "plugin_missing")
    assert "it is not installed" in host("plugins").stdout
    shop("required_plugins = ['broken']", broken="1 / 0")
    assert "failed to load: ZeroDivisionError" in host("audit").stderr


def test_an_absent_local_plugin_fails_to_load(host, sandbox):
    sandbox.write({"invar.toml": "local_plugins = ['gone.py']"})
    ran = host("audit")
    assert ran.exit_code == 2 and "The plugin 'gone' failed to load" in ran.stderr


def test_a_lazy_operation_is_imported_only_when_it_is_run(host, shop):
    shop(lazy=giving("later"))
    assert host("audit").exit_code == 0 and "later" in host("--help").stdout
    ran = host("later", "--json")
    assert (ran.exit_code, ran.json["error"]["code"]) == (3, "plugin_failed")


def test_a_talkative_plugin_leaves_the_json_whole(host, shop):
    shop(noisy=HEAD + "print('hello')\n@hookimpl\ndef invar_operations(): print('again')")
    assert host("audit", "--json").json["status"] == "passed"


def test_a_family_adds_its_own_hook(host, shop):
    spec = "class Specs:\n  @hookspec\n  def invar_fruit(self): ...\n@hookimpl\ndef invar_hookspecs(): yield Specs"
    shop(member=HEAD + "class Pear: name = 'pear'\n@hookimpl\ndef invar_fruit(): yield Pear", family=HEAD + spec)
    assert "fruit: pear" in host("plugins").stdout


def test_an_installed_plugin_is_found_by_its_entry_point(sandbox):
    sandbox.write(
        {
            "site/outside.py": giving("later"),
            "site/outside-1.2.dist-info/METADATA": "Metadata-Version: 2.1\nName: outside\nVersion: 1.2\n",
            "site/outside-1.2.dist-info/entry_points.txt": "[invar]\noutside = outside\n",
        }
    )
    plugins = sandbox.invar("plugins", "--json", PYTHONPATH=str(sandbox.root / "site")).json["plugins"]
    assert {"name": "outside", "origin": "outside 1.2", "gives": {"operations": ["later"]}, "error": None} in plugins


def test_starting_imports_nothing_heavy(sandbox):
    script = "import sys; from invar_core.cli import run_command; run_command(['version']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=sandbox.root, capture_output=True, text=True, check=True)
    heavy = {"rich", "cattrs", "returns", "tomlkit", "multiprocessing", "hypothesis", "crosshair", "mypy", "doctest"}
    assert done.stdout.startswith("invar 0.") and not heavy & set(done.stdout.split())
