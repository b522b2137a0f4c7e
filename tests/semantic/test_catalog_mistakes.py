"""Each mistake that a catalog can hold, made in one that is otherwise sound."""

import pytest
from ruamel.yaml import YAML

from invar_core import UsageError
from invar_dev import TemporaryProject
from invar_semantic import SemanticKernel
from invar_semantic.catalog.loading import review

SOUND = """
universes: {all: Everyone., some: {subset_of: all}}
code_lists: {kinds: [a, b]}
reference_systems:
  wards: {versions: [1, 2], crosswalks: [{from_version: 1, to_version: 2, table: w, from_column: a, to_column: b}]}
data_products:
  q: {table: q, grain: [id], variables: {id: {role: dimension}}}
  p:
    table: p
    grain: [id, day]
    time: day
    levels: {column: level, order: [town, region]}
    variables:
      id: {role: dimension, type: string}
      day: {role: dimension, type: date}
      level: {role: dimension}
      a: {role: measure}
      b: {role: measure}
      rate: {role: indicator, numerator: a, denominator: b}
"""
P, V = "data_products.p", "data_products.p.variables"
WALK = "reference_systems.wards.crosswalks.0"

# The place to set, its new value, and a part of the message.
BLOCKS = {
    "UNSUPPORTED_VERSION": [("version", "2", "has version 2")],
    "SCHEMA_ERROR": [
        ("dialect", "postgress", "not a dialect"),
        ("code_lists.kinds", "[]", "empty"),
        (f"{P}.grian", "[id]", "grian"),
        (f"{P}.variables", "[a, b]", "expected a table"),
        (f"{P}.references", "{id: q}", "product.column"),
        (f"{P}.suppression", "{threshold: 0}", "hides nothing"),
        (f"{P}.suppression", "{threshold: 5, count: level}", "not a measure"),
        (f"{P}.freshness", "{released: soon}", "not a date"),
        (f"{P}.freshness", "{released: '2020-01-01', block_after_days: -1}", "negative"),
        (f"{P}.levels.order", "[]", "empty"),
        (f"{P}.levels.area", "level", "not a key of the grain"),
        (f"{P}.levels.forbidden_rollups", "[[region, town]]", "does not roll up"),
        (f"{P}.levels.keys", "{town: []}", "no columns"),
        (f"{V}.a.numerator", "b", "no parts"),
        (f"{V}.rate.scale", "0", "other than 0"),
        (f"{V}.rate.scale", ".inf", "finite"),
        (f"{V}.rate.decimals", "13", "from 0 to 12"),
        (f"{V}.rate", "{role: indicator, policy: allow_list, allowed_aggregations: [AVERAGE]}", "not an aggregation"),
        (f"{V}.a.domain", "{min: 2, max: 1}", "above"),
        (f"{V}.a.domain", "{max: .inf}", "finite"),
        (f"{V}.a.domain", "{values: [1], code_list: kinds}", "both"),
        (f"{V}.id.domain", "{values: [01, 02]}", "as the number"),
    ],
    "UNKNOWN_REFERENCE": [
        (f"{P}.grain", "[idd]", "not a variable"),
        (f"{P}.time", "date", "not a variable"),
        (f"{P}.references", "{other: q.id}", "not a variable"),
        (f"{P}.levels.column", "tier", "not a variable"),
        (f"{P}.levels.keys", "{city: [id]}", "not a level of p"),
        (f"{P}.levels.keys", "{town: [code]}", "not a variable"),
        (f"{P}.levels.forbidden_rollups", "[[town, land]]", "not a level of p"),
        (f"{P}.suppression", "{threshold: 5, count: n}", "not a variable"),
        (f"{P}.reference_system", "{system: wards, version: 3, column: id}", "not a version"),
        (f"{P}.time_series", "[{name: s, columns: {c: 1}}]", "not a variable"),
        (f"{V}.rate.numerator", "c", "not a variable"),
        (f"{V}.a.levels", "[city]", "not a level of p"),
        (f"{WALK}.to_version", "3", "not a version"),
    ],
    "INCOMPLETE_POLICY": [
        (f"{WALK}.method", "pop_weighted", "needs weights"),
        ("data_products.q.time_grains", "[year]", "no time column"),
        ("data_products.q.require_time_filter", "true", "no time column"),
        ("data_products.q.variables.id.levels", "[town]", "has no levels"),
        ("data_products.q.variables.id.time_grains", "[year]", "no time column"),
        (f"{V}.rate.denominator", "null", "both of its parts"),
        (f"{V}.rate", "{role: indicator, policy: recompute}", "both of its parts"),
        (f"{V}.rate.policy", "allow_list", "allows nothing"),
        (f"{V}.rate.allowed_aggregations", "[MAX]", "no effect"),
        (f"{V}.a.domain", "{}", "empty"),
    ],
    "DUPLICATE_NAME": [
        ("data_products.Q", "{table: r, grain: [id], variables: {id: {role: dimension}}}", "letter case"),
        (f"{P}.table", "Q", "the table"),
        (f"{P}.grain", "[id, id]", "the key"),
        (f"{V}.A", "{role: measure}", "the variable"),
        (f"{P}.levels.order", "[town, town]", "the level"),
        ("reference_systems.wards.versions", "[1, 2, '2']", "the version"),
    ],
    "DUPLICATE_TIME_SERIES_BASE_NAME": [
        (f"{P}.time_series", "[{name: s, columns: {a: 1}}, {name: s, columns: {b: 1}}]", "the time series")
    ],
    "DUPLICATE_TIME_SERIES_PERIOD": [(f"{P}.time_series", "[{name: s, columns: {a: 1, b: '1'}}]", "the period")],
    "CYCLIC_DEPENDENCY": [
        ("universes.all", "{subset_of: some}", "defined by itself"),
        (f"{V}.rate.numerator", "rate", "rate -> rate"),
    ],
}
WARNINGS = {
    "UNKNOWN_REFERENCE": [
        (f"{P}.universe", "al", "not in `universes`"),
        ("universes.some.subset_of", "al", "not in `universes`"),
        (f"{P}.references", "{id: r.id}", "not in `data_products`"),
        (f"{P}.references", "{id: q.key}", "not a variable of q"),
        (f"{P}.reference_system", "{system: zones, version: 1, column: id}", "not in `reference_systems`"),
        (f"{V}.id.domain", "{code_list: sorts}", "not in `code_lists`"),
    ],
    "MISSING_GRAIN": [("data_products.q.grain", "[]", "no grain")],
    "UNCONFIRMED_GUESS": [(f"{P}.is_guess", "true", "guess"), (f"{V}.a.is_guess", "true", "the role measure")],
}


def changed(place, value):
    yaml = YAML(typ="safe")
    data = table = yaml.load(SOUND)
    *steps, last = place.split(".")
    for step in steps:
        table = table[int(step) if step.isdecimal() else step]
    table[last] = yaml.load(value)
    return data


def test_the_sound_catalog_has_no_mistake():
    assert review(changed("version", "1"))[1] == []


@pytest.mark.parametrize(
    ("severity", "code", "place", "value", "words"),
    [
        (severity, code, *case)
        for severity, table in (("block", BLOCKS), ("warn", WARNINGS))
        for code, cases in table.items()
        for case in cases
    ],
)
def test_a_mistake_is_reported_once_where_it_is(severity, code, place, value, words):
    (mistake,) = review(changed(place, value))[1]
    assert (mistake.code, mistake.severity) == (code, severity)
    assert words in mistake.text
    assert mistake.subject.split(".")[:2] == place.split(".")[:2] or code == "CYCLIC_DEPENDENCY"


@pytest.mark.parametrize(
    ("text", "status", "line"),
    [
        ("", "failed", 1),
        ("- a list", "failed", 1),
        ("data_products:\n\tp: {}", "failed", 2),
        ("data_products:\n  2019: {table: t, grain: [a], variables: {a: {role: dimension}}}", "failed", 2),
        ("data_products: {}", "incomplete", None),
    ],
)
def test_a_file_that_is_no_catalog(text, status, line):
    with TemporaryProject({"catalog.yaml": text}) as project:
        report = project.invar("query", "catalog", "check", "--json").report
    assert (report.status, [issue.location.line for issue in report.issues]) == (status, [line] if line else [])


def test_loading_names_the_first_mistake_and_counts_the_rest(tmp_path):
    (tmp_path / "c.yaml").write_text(SOUND.replace("time: day", "time: dya").replace("[id, day]", "[idd]"))
    with pytest.raises(UsageError, match=r"c\.yaml:10: .*'idd'.*Did you mean 'id'\?.*all 2 mistakes"):
        SemanticKernel.from_file(tmp_path / "c.yaml")


def test_a_large_catalog_is_cached_until_it_changes(tmp_path):
    file, padding = tmp_path / "c.yaml", "#" * 60_000
    file.write_text(SOUND)
    SemanticKernel.from_file(file, root=tmp_path)
    assert list(tmp_path.iterdir()) == [file]
    for table in ("old", "old", "new"):
        file.write_text(SOUND.replace("table: q", f"table: {table}") + padding)
        assert SemanticKernel.from_file(file, root=tmp_path).get_context_slice("q", ["table"]) == {"table": table}
    assert len(list(tmp_path.iterdir())) == 2
