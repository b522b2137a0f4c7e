import json
import string
from random import Random
from urllib.parse import quote

import pytest
from attrs import frozen

from invar_core import (
    Cache,
    Check,
    Context,
    Effect,
    InvarError,
    Issue,
    Location,
    Masker,
    Operation,
    Outcome,
    Report,
    Severity,
    hookimpl,
    parameter,
)

SECRET = "correct-horse-42"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, SECRET) for name in ("DB_PASSWORD", "PGPASSWORD", "MYSQL_PWD", "SMTP_PASS", "npm_token")),
        *((name, SECRET) for name in ("STRIPE_KEY", "SECRET_KEY_BASE", "API_KEY_2", "GH_PAT", "BASIC_AUTH")),
        ("DATABASE_URL", f"postgresql://app:{SECRET}@db:5432/shop"),
        ("DBPASS", SECRET),
        ("SENTRY_DSN", f"https://{SECRET}@errors.example/7"),
        ("BROKER", f"redis://:{SECRET}@db"),
        ("ODBC", f"Server=db;Pwd={SECRET};Uid=app"),
        ("AUTHORIZATION", f"Bearer {SECRET}"),
    ],
)
def test_the_value_of_a_secret_looking_variable_is_masked(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert Masker().text(f"got {SECRET}.") == "got ***."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PWD", "/home/ann/shop"),
        ("SORT_KEY", "created_at"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("API_KEY", "test"),
        ("TOKEN_LIMIT", "100000"),
        ("MAX_TOKENS", "128000"),
        ("JWT_ACCESS_TOKEN_EXPIRES", "604800"),
        ("TOKENIZERS_PARALLELISM", "disable"),
        ("PASSWORD_FILE", "run/secrets/db"),
        ("AUTH_URL", "https://login.example/oauth"),
        ("GIT_AUTHOR_NAME", "Ann Example"),
        ("TEMPLATE", "postgresql://app:${DB_PASSWORD}@db"),
        ("HOME_PAGE", "https://shop.example:8080/@ann"),
    ],
)
def test_ordinary_values_stay(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert Masker().text(f"got {value}.") == f"got {value}."


def test_a_counterexample_stays_whole():
    call = "login(token='abcdefgh', password='', url='http://a:b@c')"
    assert Masker().text(call) == call
    assert Masker().text(call, by_label=True) == "login(token='***', password='', url='http://a:***@c')"


def test_no_spelling_or_long_fragment_of_a_secret_is_left():
    random = Random(12)
    for _ in range(500):
        secret = "".join(random.choices(string.ascii_letters * 3 + "/+'\"\\%é ", k=random.randint(6, 60)))
        spelt = random.choice([secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(secret, safe="")])
        start = random.randint(0, max(len(spelt) - 12, 0))
        shown = spelt[start : random.randint(min(start + 12, len(spelt)), len(spelt))]
        assert Masker([secret]).text(f"<{shown}> <{spelt}>") == "<***> <***>", (secret, shown)


def test_the_cache_keeps_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", 'pä"ss-word')
    cache = Cache(tmp_path)
    cache.put("slot", "key", "harmless")
    assert cache.get("slot", "key") == "harmless"
    cache.put("slot", "key", {"got": repr('pä"ss-word')})
    assert [file.name for file in tmp_path.iterdir()] == [".gitignore"]


@frozen
class Leak:
    how: str = parameter("Where the secret goes.", positional=True)


def leak(request: Leak, context: Context) -> Report:
    context.warn(f"warning {SECRET}")
    context.cache("leak").put("slot", "", SECRET)
    if request.how != "report":
        raise (InvarError if request.how == "error" else RuntimeError)(f"denied {SECRET}")
    issue = Issue("leak", Severity.BLOCK, f"a[{SECRET}]", SECRET, Location("a.py", 1), {SECRET: [[SECRET]]})
    return Report(checks=(Check("a", "leak", Outcome.UNCHECKED, detail=SECRET),), issues=(issue,), notes=(SECRET,))


class Leaking:
    @hookimpl
    def invar_operations(self):
        yield Operation(name="leak", summary="Leak.", run=leak, effect=Effect.READ)


@pytest.mark.parametrize("how", ["report", "error", "crash"])
@pytest.mark.parametrize("source", ["environment", ".env"])
def test_no_plugin_can_show_or_store_a_secret(host, sandbox, monkeypatch, how, source):
    sandbox.write({"a.py": f"x = '{SECRET}'\n", "invar.toml": "", "out.json": ""})
    monkeypatch.setenv("INVAR_DEBUG", "1")
    if source == ".env":
        sandbox.write({".env": f'\ufeffexport DB_PASSWORD="{SECRET}"\r\nnot a binding\r\n'})
    else:
        monkeypatch.setenv("DB_PASSWORD", SECRET)
    ran = host("leak", how, "--output", "out.json", plugins=[Leaking()])
    written = [file for file in sandbox.root.rglob("*") if file.is_file() and file.name not in ("a.py", ".env")]
    everything = ran.stdout + ran.stderr + "".join(file.read_text() for file in written)
    assert ran.exit_code and "***" in everything and SECRET not in everything
