"""Datasets, ids and the assertions that a case carries, in this process."""

import dataclasses
import json
import random
from datetime import date

import pytest

from invar_agents import AgentResult, Case, agent_test, expect, observation
from invar_agents.cases.dataset import Dataset
from invar_agents.cases.parametrized import from_parametrize, variants_of
from invar_agents.cases.promptfoo import check_case
from invar_agents.running import run_once
from invar_agents.testing import definition_of
from invar_core import UsageError

ROWS = [{"id": "café", "input": 'Say "hi",\nplease', "tags": "a, B c"}, {"id": "7", "input": "Bye", "tags": ""}]
CSV = 'id,input,tags\ncafé,"Say ""hi"",\nplease","a, B c"\n7,Bye,\n'
FILES = {
    "plain.csv": CSV,
    "excel.CSV": "\ufeff" + CSV.replace("\n", "\r\n") + ",,\r\n",
    "german.csv": 'sep=;\nInput ;ID;Tags\n"Say ""hi"",\nplease";café;a, B c\n\nBye ;7;\n',
    "tabs.tsv": 'id\tinput\ttags\ncafé\t"Say ""hi"",\nplease"\ta, B c\n7\tBye\t\n',
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)),
    "list.json": json.dumps(ROWS),
    "held.yaml": 'cases:\n- id: café\n  input: "Say \\"hi\\",\\nplease"\n  tags: [a, B c]\n- {id: "7", input: Bye}\n',
}
BOMB = "- &a0 [x, x]\n" + "".join(f"- &a{at + 1} [*a{at}, *a{at}]\n" for at in range(40))
BAD = {
    "absent.csv": (None, "Could not read"),
    "sheet.xlsx": ("x", "not a kind of dataset"),
    "header.csv": ("id,input\n", "holds no case"),
    "nothing.yaml": ("", "holds no case"),
    "twice.csv": ("id,input\na,x\n\na,y\n", "line 2 and line 4 have the same id, 'a'"),
    "same.jsonl": ('{"input": "x"}\n{"input": "x"}', "line 1 and line 2 are the same"),
    "comma.csv": ("id,input\na,Hi, there\n", "line 2 has 3 cells"),
    "title.csv": ("Report,\nid,input\n", "column with no name"),
    "quote.csv": ('id,input\na,"Hi\nb,Bye\n', "quotes from line 2"),
    "column.csv": ("input,Input\na,b\n", "'input' is given twice"),
    "cut.jsonl": ('{"input": "x"}\n{"input', "line 2 is not one JSON value"),
    "key.yaml": ("- input: a\n  input: b\n", "duplicate key"),
    "code.yaml": ("- !!python/object/apply:os.getcwd []\n", "cannot be read"),
    "hole.yaml": ("- input: a\n-\n", "case 2 is empty"),
    "one.json": ('{"input": "x"}', "must be a list"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "loop.yaml": ("- &a [*a]\n", "nested too deeply"),
    "bomb.yaml": (BOMB, "aliases"),
    "itself.yaml": ("- file://itself.yaml\n", "includes itself"),
}


def read(folder, name, text, **options):
    if text is not None:
        (folder / name).write_bytes(text.encode())
    return Dataset(source=name, **options).variants(folder)


def ids_of(rows, **options):
    return [variant.id for variant in Dataset(source=rows, **options).variants(None)]


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_cases(tmp_path, name):
    def seen(variants):
        return [(one.id, one.arguments["case"].input, one.tags, one.fingerprint) for one in variants]

    assert seen(read(tmp_path, name, FILES[name])) == seen(Dataset(source=ROWS).variants(tmp_path))
    assert [one.tags for one in read(tmp_path, name, None)] == [("a", "b-c"), ()]


@pytest.mark.parametrize("name", BAD)
def test_a_bad_dataset_names_the_cause(tmp_path, name):
    with pytest.raises(UsageError, match=BAD[name][1]):
        read(tmp_path, name, BAD[name][0])


@dataclasses.dataclass
class Golden:
    input: str
    peer: object = None


class Plain:
    def __init__(self, number):
        self.number, self.itself = number, self


def test_ids_survive_reordering_and_insertion():
    chance = random.Random(7)
    makers = (
        lambda n: {"input": "Hi", "n": n},
        lambda n: {"id": f"id {n}"},
        lambda n: f"prompt {'x' * 200} {n}",
        lambda n: Golden("Hi", {n, "a"}),
        lambda n: [date(2020, 1, 1 + n)],
        Plain,
    )
    rows = [make(n) for make in makers for n in range(8)]
    for name_all in (ids_of, lambda values: [one.id for one in from_parametrize("x", values)]):
        known = dict(zip(map(id, rows), name_all(rows), strict=True))
        assert len(set(known.values())) == len(rows)
        for _ in range(5):
            some = chance.sample(rows, 20)
            assert name_all(some) == [known[id(row)] for row in some]


def test_ids_are_pinned_since_baselines_hold_them():
    rows = [
        {"n": 1, "input": "Where is it?"},
        {"name": "Ann"},
        {"description": "late", "n": 1},
        {"description": "late"},
    ]
    assert ids_of(rows) == ["where-is-it-69cc7925", "Ann", "late-6e69cfbb", "late-b77214f9"]


def test_a_field_of_any_name_gives_the_id_or_a_tag():
    rows = [{"qid": 3, "metadata": {"Level": "Very hard", "tags": ["x"]}}]
    [case] = Dataset(source=rows, id_field="qid", tag_fields=("metadata.level",)).variants(None)
    assert (case.id, case.tags) == ("3", ("x", "level:very-hard"))
    with pytest.raises(UsageError, match="has the field 'quid'"):
        ids_of(rows, id_field="quid")


def test_no_secret_reaches_an_id():
    key = "sk-proj-" + "a1b2c3d4" * 5
    ids = ids_of([{"api_key": "opensesame"}, {"input": key}, {"id": key}])
    ids += [one.id for one in from_parametrize("password, text", [("opensesame", key)])]
    assert not [name for name in ids if "opensesame" in name or "a1b2c3d4" in name]


@pytest.mark.parametrize(
    ("mark", "cause"),
    [
        (pytest.mark.parametrize("x", []), "holds no case"),
        (pytest.mark.parametrize("x, y", [(1,)]), "does not fit"),
        (pytest.mark.parametrize("x", [1, 2], ids=["a"]), "2 cases and 1 ids"),
        (pytest.mark.parametrize("z", [1]), "no parameter named z"),
        (pytest.mark.parametrize("x", [1], indirect=True), "under pytest"),
    ],
)
def test_a_bad_parametrize_names_the_cause(mark, cause):
    function = agent_test()(lambda x, y: None)
    with pytest.raises(UsageError, match=cause):
        variants_of(function, definition_of(function), [mark.mark])


def test_a_run_cannot_change_the_case_and_a_missing_field_is_unchecked():
    @agent_test(cases=[{"turns": ["hi"]}])
    def appends(case):
        case["turns"].append("again")
        return expect(AgentResult("", str(case.Turns))).final_output_contains(case.get("want") or case.wnat).verify()

    case = Case(turns=["hi"], want="['hi', 'again']")
    assert [run_once(appends, arguments={"case": case}).outcome for _ in range(2)] == ["passed"] * 2
    run = run_once(appends, arguments={"case": Case(turns=[], want="")})
    assert (run.outcome, run.gaps) == ("unchecked", ("The case has no field 'wnat'. Did you mean 'want'?",))


def test_a_promptfoo_config_is_a_dataset(tmp_path):
    (tmp_path / "more.csv").write_text('city,__expected,__description,__metadata:tags[]\nRome,Hi,Italy,"a,b"\n')
    text = """
    prompts: [Hello]
    assertionTemplates: {par: {type: icontains, value: PAR}}
    defaultTest: {assert: [{type: contains, value: '{{ city }}'}]}
    tests:
      - {description: France, vars: {city: Paris}, assert: [$ref: "#/assertionTemplates/par"]}
      - file://more.csv
    """
    cases = read(tmp_path, "promptfooconfig.yaml", text)
    assert [(one.id, one.tags) for one in cases] == [("France", ()), ("Italy", ("a", "b"))]
    function = agent_test(cases=["unused"])(lambda case: AgentResult("", case.city))
    assert [run_once(function, arguments=one.arguments).outcome for one in cases] == ["passed", "failed"]


ASSERTIONS = {
    True: [
        "Paris, 4",
        "icontains: PARIS",
        "contains-all: 4, Par",
        'contains-any: x,"s, 4"',
        "not-contains: Rome",
        "not-is-json",
        r"regex: \d$",
        "starts-with: Par",
        "latency(2000)",
        "llm-rubric: Paris",
        {"type": "contains", "value": 4},
    ],
    False: [
        "Paris",
        "note: Paris",
        "contains: paris",
        "icontains-all: paris, x",
        "not-equals: Paris, 4",
        "is-json",
        "llm-rubric: Rome",
        {"type": "latency", "threshold": 100},
        {"type": "equals", "value": {"a": 1}},
    ],
    None: [
        "similar(0.8): Paris",
        "javascript: true",
        "contains:",
        "regex: (",
        "contains: {{absent}}",
        "not-contains: {{ a | upper }}",
        {"type": "cost", "threshold": 1},
        {"type": "contains-all", "value": []},
        {"type": "not-equals", "value": "file://a.txt"},
        {"type": "contains", "value": "Paris", "transform": "output[0]"},
        {"$ref": "#/assertionTemplates/a"},
    ],
}


def verdict(assertion, result, **fields):
    case = Case({"__expected1": assertion} if isinstance(assertion, str) else {"assert": [assertion]}, **fields)
    [record] = check_case(case, result, {"llm-rubric": lambda value: lambda run: value in run.final_output})
    return record.passed


@pytest.mark.parametrize("passed", ASSERTIONS)
def test_the_assertions_that_a_case_carries(passed):
    result = AgentResult("", "Paris, 4", latency=1.5)
    assert [one for one in ASSERTIONS[passed] if verdict(one, result) is not passed] == []


def test_a_carried_assertion_needs_the_reply_and_the_input_as_meant():
    assert verdict("not-contains: x", AgentResult("", "", has_reply=False)) is None
    assert verdict("not-contains: x", AgentResult("", "", errors=["down"])) is None
    assert verdict("contains: a", AgentResult("", "a"), vars={"text": "file://a.txt"}) is None
    assert verdict("contains: a", AgentResult("", "a"), options={"transform": "output[1]"}) is None


def test_a_grader_runs_within_the_run_and_may_use_expect():
    def grader(tool):
        def assertion(result):
            modes.append(observation.current().mode)
            return expect(result).used_tool(tool).records

        return assertion

    modes, function = [], agent_test(cases=["unused"], graders={"uses": grader})(lambda case: AgentResult("", "ok"))
    run = run_once(function, arguments={"case": Case(__expected="uses: book")}, mode="replay")
    assert (run.outcome, modes) == ("failed", ["replay"])
