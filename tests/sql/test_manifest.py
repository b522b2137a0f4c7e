"""Reading invariants, and showing values."""

import json
import uuid
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from invar_core import Context, Kernel, UsageError
from invar_sql import cell_to_json, load_invariants

ONE = "invariants:\n  - name: a\n    sql: SELECT a FROM t\n"
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))


@pytest.fixture
def load(sandbox):
    def read(files, file=None):
        sandbox.write(files)
        return load_invariants(Context(kernel=Kernel(sandbox.root), base=sandbox.root), file)

    return read


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (ONE + "    severty: warn\n", 4, "Did you mean 'severity'?"),
        (ONE + "    severity: fatal\n", 4, "expected one of"),
        (ONE + "    tolerate: -1\n", 2, "tolerate"),
        (ONE + "    timeout: .nan\n", 2, "timeout"),
        (ONE + "    tags:\n      - x\n      - [y]\n", 6, "expected text"),
        (ONE + "    sql: SELECT b FROM t\n", 4, 'duplicate key "sql"'),
        (ONE + "  - name: A\n    sql: x\n", 4, "already used at invariants.yaml:2"),
        (ONE + "  - name: b\n", 4, "has none"),
        (ONE + "  - sql: x\n", 4, "needs a `name`"),
        (ONE + "    unique: a\n", 2, "has sql and unique"),
        (ONE + "  - not_null: a\n", 4, "needs a `table`"),
        (ONE + "  - table: t\n    accepted_values:\n      column: a\n", 5, "required"),
        (ONE + "  - SELECT 1\n", 4, "is a mapping"),
        (ONE + "masks: [a]\n", 4, "Did you mean 'mask'?"),
        (ONE + "version: 2\n", 4, "version"),
        (ONE + "\tname: b\n", 4, "tab"),
        (ONE + "---\n" + ONE, 4, "single document"),
        (ONE + "# \x00\n", 4, "special characters"),
        ("just text", 1, "expected `invariants:`"),
        ("a: !!python/name:os.getcwd", 1, "constructor"),
        ("a: &a [*a]", 1, "aliases"),
        pytest.param(ALIASES, 1, "aliases", id="aliases"),
        pytest.param("[" * 100_000, 1, "nested", id="deep"),
    ],
)
def test_a_malformed_manifest_gets_its_file_line_and_cause(load, text, line, cause):
    with pytest.raises(UsageError) as raised:
        load({"invariants.yaml": text.encode()})
    assert raised.value.message.startswith(f"invariants.yaml:{line}: ")
    assert cause in raised.value.message


def test_a_bom_and_crlf_change_nothing(load):
    clean = load({"invariants.yaml": ONE, "invariants/b.sql": "-- Café.\nSELECT 1\n"})
    saved = {"invariants.yaml": ONE, "invariants/b.sql": "-- Café.\nSELECT 1\n"}
    assert load({name: text.replace("\n", "\r\n").encode("utf-8-sig") for name, text in saved.items()}) == clean
    assert [each.name for each in clean] == ["a", "b"]


def test_the_cache_gives_the_same_invariants_and_follows_edits(load):
    sample = (Path(__file__).with_name("samples") / "manifest-version-1.yaml").read_text()
    assert load({"invariants.yaml": sample}) == load({})
    assert load({"invariants.yaml": sample.replace("< 0", "< 1")})[0].sql.endswith("< 1")
    assert load({"invar.toml": '[invariants]\nmask = ["total"]'})[0].mask == ("total", "email", "note")


def test_an_antifailure_manifest_is_read_as_it_is(load):
    (invariant,) = load({"antifailure.yaml": f"version: 7\nname: shop\nservices: [{{name: web}}]\n{ONE}"})
    assert (invariant.name, invariant.sql, invariant.timeout) == ("a", "SELECT a FROM t", 30)


def test_a_folder_of_sql_files(load):
    header = "-- No debts.\n-- Severity: warn\n-- tags: a, b\n-- tolerate: 2\n-- timeout: 1.5\n-- mask: email\n"
    first, second = load({"checks/billing/debts.SQL": header + "SELECT 1", "checks/z.sql": "SELECT 2"}, "checks")
    assert (first.name, first.description, first.severity, first.tags) == (
        "billing/debts",
        "No debts.",
        "warn",
        ("a", "b"),
    )
    assert (first.tolerate, first.timeout, first.mask, first.location.line) == (2, 1.5, ("email",), 7)
    assert second.name == "z"
    with pytest.raises(UsageError, match=r"checks/z\.sql:2: tolerate"):
        load({"checks/z.sql": "-- Fine.\n-- tolerate: some\nSELECT 2"}, "checks")


def test_any_cell_becomes_json():
    moment = datetime(2025, 1, 2, tzinfo=UTC)
    cells = [None, float("nan"), Decimal("1E+2"), memoryview(b"\1"), moment, timedelta(1), {1: (uuid.UUID(int=0),)}]
    assert json.loads(json.dumps(cell_to_json(cells), allow_nan=False)) == [
        *(None, "NaN", "100", "\\x01", "2025-01-02T00:00:00+00:00", "1 day, 0:00:00"),
        {"1": ["00000000-0000-0000-0000-000000000000"]},
    ]


def test_several_wrong_invariants_are_named_together(load):
    with pytest.raises(UsageError, match=r"(?s)2 mistakes.*'severity'.*needs exactly one"):
        load({"invariants.yaml": ONE + "    severty: warn\n  - name: b\n"})
