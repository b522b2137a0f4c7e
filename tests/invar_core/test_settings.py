import pytest
from attrs import frozen

from invar_core import Context, Kernel, UsageError
from invar_core.settings import find_root


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("executer = 'x'", "tool.invar.executer: unknown key. Did you mean 'executor'?"),
        ("worker_memory_mb = -1", "'worker_memory_mb' must be >= 0"),
        ("required_plugins = 'shop'", "tool.invar.required_plugins: expected a list"),
        ("[tool.invar.executor]", "is a key, not a table"),
        ("[tool.invar.Shop]", "Write [tool.invar.shop]"),
        ("[tool.Invar]", "in lower case"),
        ("oops", "is not valid TOML"),
        ("deep = " + "[" * 5000, "nested too deeply"),
        ("[tool.invar.shop]\nIs-Open = true", "tool.invar.shop.Is-Open: unknown key. Did you mean 'is_open'?"),
        ("[tool.invar.shop]\nis_open = 'no'", "tool.invar.shop.is_open: expected true or false, got 'no'"),
        ("[tool.invar.shop]\nlimit = '3'", "tool.invar.shop.limit: expected a whole number, got '3'"),
        ("[tool.invar.shop]\nlimit = true", "tool.invar.shop.limit: expected a whole number, got True"),
        ("[tool.invar.shop]\ntags = ['a', 1]", "tool.invar.shop.tags[1]: expected text"),
        ("[tool.invar.shop]\ncurrency = 'yen'", "expected one of 'eur', 'usd'"),
        ("[[tool.invar.shop.shelves]]\ndepth = 2", "tool.invar.shop.shelves[0].label: this key is required"),
    ],
    ids=lambda value: value[:30],
)
def test_wrong_settings_say_where_and_what(host, shop, settings, message):
    shop(settings)
    ran = host("shop", "quote", "tea", "--json")
    error = ran.json["error"]
    assert (ran.exit_code, error["code"]) == (2, "bad_settings")
    assert message in f"{error['message']} {error['next_step']}"


@pytest.mark.parametrize(("name", "prefix"), [("pyproject.toml", "tool.invar."), ("invar.toml", "")])
def test_a_file_as_windows_saves_it(host, shop, sandbox, name, prefix):
    (sandbox.root / "pyproject.toml").unlink()
    text = f"{prefix}local_plugins = ['shop.py']\n\n[{prefix}shop]\ncurrency = 'USD'\nlevel = 'Error'\ntags = ['thé']\n"
    sandbox.write({name: text.replace("\n", "\r\n").encode("utf-8-sig")})
    read = host("shop", "quote", "tea", "--json").json["settings"]
    assert (read["currency"], read["level"], read["tags"]) == ("usd", "block", ["thé"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("executor = 'é'".encode("utf-16"), "is not UTF-8"),
        (b"#" * (4 * 2**20 + 1), "larger than the limit of 4 MiB"),
        (b"[tool.invar]", "leave `tool.invar` out"),
    ],
    ids=["utf-16", "huge", "prefix"],
)
def test_an_unusable_invar_toml(host, sandbox, content, message):
    sandbox.write({"invar.toml": content})
    ran = host("version")
    assert ran.exit_code == 2 and message in ran.stderr


def test_settings_that_nothing_reads_draw_warnings(host, shop):
    shop("[tool.invar.shops]").write({"invar.toml": ""})
    ran = host("audit", "--json")
    first, second = (issue["message"] for issue in ran.issues("settings_ignored"))
    assert ran.exit_code == 0 and "invar.toml is ignored" in first and "Did you mean 'shop'?" in second


def test_a_required_key_of_an_absent_table(tmp_path):
    @frozen
    class Database:
        url: str

    with pytest.raises(UsageError, match=r"tool\.invar\.db\.url: this key is required"):
        Context(kernel=Kernel(tmp_path), base=tmp_path).settings("db", Database)


@pytest.mark.parametrize(
    ("files", "root"),
    [
        (["invar.toml", "a/pyproject.toml"], ""),
        (["invar.toml", "a/.git/HEAD"], "a"),
        ([".git/HEAD", "a/pyproject.toml"], "a"),
        (["invar.toml", "a/b/invar.toml"], "a/b"),
    ],
)
def test_the_root(sandbox, files, root):
    sandbox.write(dict.fromkeys([*files, "a/b/code.py"], ""))
    assert find_root(sandbox.root / "a/b") == sandbox.root / root


def test_the_root_flag(host, shop, sandbox, monkeypatch, tmp_path_factory):
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert host("audit").exit_code == 2
    assert host("audit", f"--root={sandbox.root}").exit_code == 0
    assert "is not a folder" in host("audit", "--root", "absent").stderr
