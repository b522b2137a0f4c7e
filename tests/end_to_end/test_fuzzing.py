"""Damaged input gives a result, or an error with a next step. It never gives another exception."""

import ast
import json
from contextlib import suppress
from functools import partial
from pathlib import PurePath

import pytest
import yaml

from damage import damaged_data, damaged_text, times
from every_format import DATASETS, FORMATS, REQUEST, SOURCE, TESTS, project_with_every_format, read_as
from invar_agents import import_messages, import_trace
from invar_agents.cases.dataset import Dataset
from invar_agents.cases.files import rows_of
from invar_agents.claims import find_claim, find_statement
from invar_agents.discovery import selector
from invar_agents.masking import TraceMasker
from invar_core import InvarError, Shard
from invar_core.weakening.acceptance_file import parse_acceptances
from invar_docs.addresses import Addresses
from invar_docs.document import parse
from invar_docs.splicing import deleted, inserted, replaced
from invar_python.settings import GuardSettings
from invar_python.static.files.parsing import text_of, undisturbed
from invar_python.static.syntax.markers import markers_of
from invar_python.static.syntax.module import Module
from invar_sql.invariant import Invariant
from invar_sql.masking import masked_positions, without_values
from invar_sql.selection import is_selected
from invar_sql.statements import screen
from invar_sql.urls import DatabaseUrl

PAGE = (
    "---\na: 1\n---\n# Guide\n\n> quoted\n\nInstall\n-------\n\n"
    "```sh\n# no\n```\n\n- item\n\n### [Use](x) `it` ##\n\nend\n"
)
QUERY = (
    "WITH u AS (SELECT id, email AS e FROM users) SELECT count(*), max(e) FROM u JOIN t USING (id) "
    "WHERE e LIKE 'a%' AND NOT EXISTS (SELECT 1) UNION ALL SELECT *, 1 FROM (VALUES (1)) v(a) LIMIT 1; -- end"
)
REPLY = 'I could not get 7 pm, but **you\'re booked** for 8. Shall I email "it is confirmed"?\n- Refund: issued'
TALK = [
    {"role": "user", "content": [{"type": "text", "text": "Book."}]},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "book", "arguments": '{"at": 8}'}}]},
    {"role": "tool", "tool_call_id": "1", "content": "Error: sold out"},
    {"type": "function_call", "call_id": "2", "name": "ask", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "2", "output": "ok"},
    {"role": "assistant", "content": "Booked."},
]
SPANS = {
    "root": {"operation.name": "invoke_agent", "agent.name": "host", "usage.input_tokens": "30"},
    "chat": {"operation.name": "chat", "output.messages": '[{"role": "assistant", "parts": [{"content": "Hi"}]}]'},
    "tool": {"operation.name": "execute_tool", "tool.name": "book", "tool.call.arguments": '{"at": 8}'},
}
PARENTS = {"root": "gateway", "chat": "root", "tool": "root"}
OTLP_SPANS = [
    {"traceId": "t", "spanId": key, "parentSpanId": PARENTS[key], "startTimeUnixNano": "1", "endTimeUnixNano": "2"}
    | {"attributes": [{"key": f"gen_ai.{name}", "value": {"stringValue": each}} for name, each in values.items()]}
    for key, values in SPANS.items()
]
JAEGER_SPANS = [
    {"traceID": "t", "spanID": key, "references": [{"refType": "CHILD_OF", "spanID": PARENTS[key]}], "startTime": 1}
    | {"duration": 1, "tags": [{"key": f"gen_ai.{name}", "value": each} for name, each in values.items()]}
    for key, values in SPANS.items()
]


def edit_a_page(text):
    document = parse(text, "page.md")
    for section in document.sections[-2:]:
        assert Addresses(document).only(section.path) is section
        inserted(document, section.start, "## New\n")
        deleted(document, section.start, section.end)


def splice_in(text):
    document = parse(PAGE, "page.md")
    replaced(document, document.sections[1], text, keep_heading=len(text) % 2 == 0)


def find_escapes(text):
    with undisturbed():
        try:
            tree = ast.parse(data := text.encode())
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return
        module = Module("a.py", text_of(data), tree, GuardSettings(), {"module": "a", "links": {}})
        assert all("@" in module.lines[line - 1] for line, *_ in markers_of(module))


def screen_a_statement(sql):
    dialect = ("sqlite", "postgres", "mysql", "duckdb")[len(sql) % 4]
    screen(sql, dialect)
    assert masked_positions(["a", "b"], {"email"}, sql, dialect) <= {0, 1}


def show_a_url(text):
    url = DatabaseUrl(text)
    return str(url), url.scheme, url.escaped, url.redact(text), url.with_database("other")


def select_an_invariant(expression):
    is_selected(Invariant(name="orders-are-paid", sql="SELECT 1", tags=("billing",)), expression)


def find_a_claim(reply):
    find_claim(reply)
    find_statement(reply, "refund issued")


def read_a_dataset(name, text):
    Dataset(source=name).variants_of(name, rows_of(PurePath(name), lambda file: text))


# Each parser, and a good input.
PARSERS = {
    "markdown": (edit_a_page, PAGE),
    "markdown content": (splice_in, "## New\n\n```\ncode\n```\n\n<div>\ntext\n</div>\n"),
    "markdown address": (lambda text: Addresses(parse(PAGE, "page.md")).only(text), "guide/install"),
    "markdown position": (lambda text: Addresses(parse(PAGE, "page.md")).only(text), "#0/#0"),
    "escapes": (find_escapes, SOURCE + "class A:  # @shell_complexity: old\n    x = 1  # @invar:allow a: b\n"),
    "invariants -k": (select_an_invariant, "billing and not (slow or paid)"),
    "agents -k": (selector, "billing and not (slow or paid)"),
    "statement": (screen_a_statement, QUERY),
    "count": (screen_a_statement, "SELECT count(*) FROM t WHERE a IN (1, 2) ORDER BY 1"),
    "engine error": (lambda text: without_values(text, QUERY), "invalid input 'ann@example' for \"email\""),
    "url": (show_a_url, "postgresql+psycopg://ann:p%40ss@db.invalid:5432,[::1]/shop?sslmode=require&password=x"),
    "shard": (Shard.parse, "2/3"),
    "accepted": (parse_acceptances, (TESTS / "verify_strength/samples/invar-accepted-1.jsonl").read_text("utf-8")),
    "claim": (find_a_claim, REPLY),
    "phrase": (lambda text: find_statement(REPLY, text), "refund issued"),
    "secrets": (TraceMasker().text, 'Bearer abc.123 {"api_key": "x"} https://ann:pw@db.invalid/?key=1'),
    **{f"{kind} dataset": (partial(read_a_dataset, f"cases.{kind}"), text) for kind, text in DATASETS.items()},
    "messages": (import_messages, TALK),
    "otlp": (import_trace, {"resourceSpans": [{"scopeSpans": [{"spans": OTLP_SPANS}]}]}),
    "jaeger": (import_trace, {"data": [{"spans": JAEGER_SPANS}]}),
}


@pytest.mark.parametrize("name", PARSERS)
def test_a_parser(name):
    read, good = PARSERS[name]
    read(good)
    for random in times(150, name):
        given = damaged_text(good, random) if isinstance(good, str) else damaged_data(good, random)
        try:
            read(given)
        except InvarError as error:
            assert error.next_step, given
        except Exception as error:
            pytest.fail(f"{error!r} for {given!a}")


@pytest.fixture(scope="module")
def project():
    with project_with_every_format() as made:
        yield made


def assert_no_crash(ran, given):
    error = ran.json.get("error")
    assert not error or (error["code"] not in ("crashed", "plugin_failed") and error["next_step"]), (error, given)


@pytest.mark.parametrize("name", FORMATS)
def test_a_file(project, name):
    text, data = FORMATS[name][0], None
    with suppress(KeyError):
        data = {"json": json.loads, "yaml": yaml.safe_load}[name.rpartition(".")[2]](text)
    for random in times(2 if name.startswith(".inner") else 8, name):  # those start a worker each time
        given = json.dumps(damaged_data(data, random)) if data and random.random() < 0.8 else damaged_text(text, random)
        assert_no_crash(read_as(project, name, given.encode(), "--json"), given)


def test_a_query_request(project):
    for random in times(20, "request"):
        given = json.dumps(damaged_data(REQUEST, random))
        assert_no_crash(project.invar("query", "validate", "--request", given, "--json"), given)
