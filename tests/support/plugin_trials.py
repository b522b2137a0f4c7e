"""One real thing for each plugin to do, and the words that show that it was done."""

from dataclasses import dataclass, field

import dbt_library
from workspace import ROOT


@dataclass(frozen=True)
class Trial:
    """`beside` is what its user would also have. With an `engine`, DATABASE_URL is a database with one bad row."""

    command: str
    exit_code: int
    evidence: str
    files: dict[str, str] = field(default_factory=dict)
    committed: dict[str, str] = field(default_factory=dict)
    beside: tuple[str, ...] = ()
    engine: str | None = None


NEGATIVE_STOCK = "CREATE TABLE stock (units INT); INSERT INTO stock VALUES (3), (-417)"
_MANIFEST = {"invariants.yaml": "invariants:\n- {name: in-stock, sql: SELECT units FROM stock WHERE units < 0}\n"}
_GUIDE = {"guide.md": "# Guide\n\n## Install\n\nRun it.\n\n## Tips\n\nKeep it dry.\n"}
_REPORT = {"report.json": (ROOT / "tests/invar_core/samples/report-schema-1.json").read_text(encoding="utf-8")}
_BUG = '''
import {library}


@{library}.{decorator}(lambda result: result >= 0)
def less(n: int) -> int:
    """
    >>> less(5)
    3
    """
    return n - 1
'''
_AGENT_TEST = '''
from invar_agents import *
from invar_agents.conformance import Ask, ScriptedModel, switch_off_telemetry

switch_off_telemetry()


def book() -> str:
    """Book a table."""
    return "Booked."

{run}

@agent_test(runs=1)
def test_books():
    return expect(run()).used_tool("book").verify()
'''
_PLAIN = """
def run():
    return PythonAdapter().run(lambda prompt: {"final_output": book(), "tool_calls": [ToolCall("book")]}, "Book.")
"""
_OVERSELLING = """
import os, sqlite3

def run():
    with sqlite3.connect(os.environ["DATABASE_URL"].removeprefix("sqlite:///")) as connection:
        connection.execute("INSERT INTO stock VALUES (-528)")
    tool_finished(call := ToolCall("book"))
    return AgentResult("Book.", book(), tool_calls=[call])
"""
_HTTP = """
import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b'HTTP/1.0 200 OK\\r\\n\\r\\n{"output": "Booked.", "tool_calls": ["book"]}')

def run():
    os.environ["no_proxy"] = "127.0.0.1"
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        Thread(target=server.handle_request, daemon=True).start()
        return HttpAdapter(f"http://127.0.0.1:{server.server_port}").run_input("Book.")
"""
_LANGGRAPH = """
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

def model(state):
    return {"messages": [AIMessage("", tool_calls=[{"name": "book", "args": {}, "id": "1"}])]}

def run():
    graph = StateGraph(MessagesState).add_sequence([model, ("tools", ToolNode([book]))]).add_edge(START, "model")
    return LangGraphAdapter().run(graph.compile(), "Book.")
"""
_OPENAI = """
from agents import Agent, OpenAIResponsesModel, function_tool
from openai import AsyncOpenAI

def run():
    with ScriptedModel(Ask("book"), "Booked.") as scripted:
        model = OpenAIResponsesModel("scripted", AsyncOpenAI(base_url=scripted.url, api_key="scripted"))
        return OpenAIAgentsAdapter().run(Agent("host", model=model, tools=[function_tool(book)]), "Book.")
"""
_PYDANTIC_AI = """
from pydantic_ai import Agent

def run():
    return PydanticAIAdapter().run(Agent("test", tools=[book]), "Book.")
"""
_MCP_CLIENT = """
import sys, anyio
from pathlib import Path
from mcp import Client, StdioServerParameters

async def main():
    server = StdioServerParameters(command=str(Path(sys.executable).with_name("invar")), args=["mcp"])
    async with Client(server) as client:
        print((await client.call_tool("invar_plugins", {})).structured_content)

try:
    anyio.run(main)
except Exception as error:
    sys.exit(repr(error))
"""
_CATALOG = """
data_products:
  towns:
    table: towns
    grain: [town]
    variables:
      town: {role: dimension}
      people: {role: measure}
      owners: {role: measure}
      share: {role: indicator, numerator: owners, denominator: people}
"""


def _bug(library="invar_runtime", decorator="post"):
    return {"core/sums.py": _BUG.format(library=library, decorator=decorator)}


def _input_type(module, annotation, argument, *beside):
    """Hypothesis may build the type too, but only the plugin gives that argument."""
    contract = "from invar_runtime import post\n\n@post(lambda result: result)"
    source = f"import typing\nimport {module}\n{contract}\ndef never(value: {annotation}): ...\n"
    beside = (*beside, "invar-verify-hypothesis")
    return Trial("invar guard --json", 1, f'"call": "never({argument}', {"core/never.py": source}, beside=beside)


def _agent(run):
    return {"tests/test_agent.py": _AGENT_TEST.format(run=run)}


def _adapter(run):
    return Trial("invar agent test --json", 0, '"kind": "agent", "outcome": "held"', _agent(run))


def _backend(engine):
    return Trial("invar invariants", 1, "-417", _MANIFEST, engine=engine)


def _refutation(files, *beside):
    return Trial("invar guard --json", 1, '"code": "postcondition_violated"', files, beside=beside)


TRIALS = {
    "agents": _adapter(_PLAIN),
    "agents-http": _adapter(_HTTP),
    "agents-langgraph": _adapter(_LANGGRAPH),
    "agents-openai": _adapter(_OPENAI),
    "agents-pydantic-ai": _adapter(_PYDANTIC_AI),
    "agents-replay": Trial("invar agent test --record", 0, "Recorded the model traffic of 1 of 1", _agent(_PLAIN)),
    "agents-sql": Trial("invar agent test", 1, "-528", _agent(_OVERSELLING) | _MANIFEST, engine="sqlite"),
    "contracts-deal": _refutation(_bug("deal"), "deal", "invar-verify-hypothesis"),
    "contracts-icontract": _refutation(_bug("icontract", "ensure"), "icontract", "invar-verify-hypothesis"),
    "dask": Trial(
        "invar guard --executor dask --jobs 1", 1, "doctest_failed", _bug(), beside=("invar-verify-doctest",)
    ),
    "dbt": Trial("invar dbt validate", 1, "GRAIN_BROKEN", {"target/manifest.json": dbt_library.MANIFEST}),
    "dev": Trial("invar dev new-plugin house-style", 0, "pyproject.toml"),
    "docs": Trial("invar doc read guide.md Tips", 0, "Keep it dry.", _GUIDE),
    "hooks": Trial(
        "invar check --base HEAD",
        1,
        "settings_loosened",
        {"pyproject.toml": "[tool.invar.hooks]\ntries = 1\n"},
        committed={"pyproject.toml": "[tool.invar.hooks]\ntries = 3\n"},
    ),
    "init": Trial("invar init", 0, "CLAUDE.md", beside=("invar-docs",)),
    "inputs-numpy": _input_type("numpy", "numpy.ndarray", "numpy.array([], dtype='float64')", "numpy"),
    "inputs-pydantic": _input_type("pydantic", "typing.Annotated[int, pydantic.Field(ge=7)]", "7", "pydantic"),
    "hunt": Trial(
        "invar guard --hunt",
        0,
        "likely_crash",
        {"words.py": "def initial(word: str) -> str:\n    return word[0]\n"},
        beside=("invar-verify-hypothesis",),
    ),
    "inputs-returns": _input_type("returns.maybe", "returns.maybe.Maybe[int]", ""),
    "mcp": Trial("python client.py", 0, "'origin': 'invar-mcp", {"client.py": _MCP_CLIENT}),
    "python": Trial("invar guard --json", 3, '::less", "kind": "contract", "outcome": "unchecked"', _bug()),
    "python-nav": Trial("invar sig core/sums.py", 0, "post: lambda result: result >= 0", _bug()),
    "python-rules": Trial(
        "invar guard",
        1,
        "forbidden_import",
        {"core/paths.py": "import os\n", "pyproject.toml": '[tool.invar.guard]\ncore_paths = ["core"]'},
    ),
    "reports": Trial("invar merge report.json --format html", 1, "</html>", _REPORT),
    "semantic": Trial(
        "invar query validate --sql 'SELECT SUM(share) FROM towns'", 1, "INDICATOR_AGG", {"catalog.yaml": _CATALOG}
    ),
    "setup-django": Trial(
        "invar guard --verbose",
        0,
        "held fees.py: doctest",
        {
            "manage.py": 'import os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "config")\n',
            "config.py": "FEE = 5\n",
            "fees.py": '"""\n>>> settings.FEE\n5\n"""\nfrom django.conf import settings\n',
        },
        beside=("invar-verify-doctest", "django"),
    ),
    "sql": _backend("sqlite"),
    "sql-duckdb": _backend("duckdb"),
    "sql-mysql": _backend("mariadb"),
    "sql-postgres": _backend("postgres"),
    "tests-pytest": Trial(
        "invar guard --mutation",
        0,
        "Mutation score",
        {
            "sums.py": "def double(n):\n    return n * 2\n",
            "tests/test_sums.py": "from sums import double\n\ndef test_double():\n    assert double(3) == 6\n",
        },
        beside=("invar-verify-strength",),
    ),
    "verify-behaviour": Trial(
        "invar guard --base HEAD",
        3,
        "less was not compared",
        {"sums.py": "def less(n: int): return n - 2\n"},
        committed={"sums.py": "def less(n: int): return n - 1\n"},
    ),
    "verify-crosshair": _refutation(_bug()),
    "verify-doctest": Trial("invar guard", 1, "doctest_failed", _bug()),
    "verify-hypothesis": _refutation(_bug()),
    "verify-mypy": Trial("invar guard", 1, "type_error", {"label.py": "LABEL: int = 'text'\n", "mypy.ini": "[mypy]\n"}),
    "verify-strength": Trial(
        "invar guard --base HEAD", 1, "contract_weakened", {"core/sums.py": "def less(n): ...\n"}, committed=_bug()
    ),
}
