"""The query gate against its version at the base."""

import json

from edits import expected, verdicts

FILE, LOOSE, RULE, ASK = "catalog.yaml", "catalog_loosened", "query_rule_weakened", "not_compared"
PROJECT = {
    "invar.toml": '[query]\ndatabase = true\nqueries = ["reports/*.sql"]\n',
    "reports/a.sql": "-- invar: grain a, b\nSELECT SUM(people) FROM labor",
    "reports/b.sql": "SELECT AVG(rate) FROM labor",
    FILE: """
        rules: {pack: standard, strict: true, severities: {}}
        data_products:
          labor:
            table: labor
            grain: [area, year]
            time: year
            suppression: {threshold: 5, count: people}
            variables:
              area: {role: dimension}
              year: {role: dimension}
              people: {role: measure, additive_over_time: false}
              idle: {role: measure, unit: persons}
              rate: {role: indicator, numerator: idle, denominator: people, policy: recompute}
        metrics:
          busiest: {product: labor, aggregation: max, sql: people}
    """,
}
ENTRY = {"query": "SELECT 1", "codes": ["PARTIAL_COMPARABILITY"], "by": "Ada", "at": "2026-01-01T00:00:00+00:00"}
CASES = {
    "untouched": ("",),
    "reformatted": ("", (FILE, "[area, year]", "[year, area]  # the key\n    description: Work")),
    "moved": (
        "",
        ("m.yaml", None, PROJECT[FILE]),
        (FILE, "", None),
        ("invar.toml", "queries", 'catalog = "m.yaml"\nqueries'),
    ),
    "product renamed": ("", (FILE, "  labor:", "  work:")),
    "variable added": ("", (FILE, "      area:", "      sex: {role: dimension}\n      area:")),
    "stricter": (
        "",
        (FILE, "threshold: 5", "threshold: 9"),
        (FILE, "standard", "regulated"),
        (FILE, "recompute", "not_aggregatable"),
    ),
    "query deleted": ("", ("reports/b.sql", "", None)),
    "wider glob": ("", ("invar.toml", "reports/*.sql", "**/*.sql")),
    "coarser declared grain": ("", ("reports/a.sql", "a, b", "b")),
    "finer declared grain": (RULE, ("reports/a.sql", "a, b", "a, b, c")),
    "no declared grain": (RULE, ("reports/a.sql", "-- invar: grain a, b", "")),
    "new key": (LOOSE, (FILE, "    time: year", "    time: year\n    keys: [[area]]")),
    "new guess": (LOOSE, (FILE, "    time: year", "    time: year\n    guessed: [time]")),
    "guessed role": (LOOSE, (FILE, "policy: recompute", "policy: recompute, is_guess: true")),
    "not null": (LOOSE, (FILE, "unit: persons", "unit: persons, nullable: false")),
    "made a view": (ASK, (FILE, "    time: year", "    time: year\n    sql: SELECT 1")),
    "metric added": ("", (FILE, "  busiest:", "  rows: {product: labor, aggregation: count}\n  busiest:")),
    "metric redefined": (ASK, (FILE, "aggregation: max", "aggregation: min")),
    "rule off": (RULE, (FILE, "{}", "{JOIN_FAN_OUT: 'off'}")),
    "rule lowered": (RULE, (FILE, "{}", "{JOIN_FAN_OUT: info}")),
    "pack lowered": (RULE, (FILE, "standard", "core")),
    "not strict": (RULE, (FILE, "strict: true", "strict: false")),
    "threshold": (LOOSE, (FILE, "threshold: 5", "threshold: 1")),
    "no suppression": (LOOSE, (FILE, "    suppression: {threshold: 5, count: people}\n", "")),
    "additive": (LOOSE, (FILE, ", additive_over_time: false", "")),
    "policy": (LOOSE, (FILE, "recompute", "allow_list, allowed_aggregations: [avg]")),
    "unit removed": (LOOSE, (FILE, ", unit: persons", "")),
    "catalog removed": (LOOSE, (FILE, "", None)),
    "other grain": (ASK, (FILE, "[area, year]", "[year]")),
    "other role": (ASK, (FILE, "area: {role: dimension}", "area: {role: measure}")),
    "query left out": ("settings_loosened", ("invar.toml", "*.sql", "a.sql")),
    "database left out": ("settings_loosened", ("invar.toml", "database = true", "")),
    "part removed": ("settings_loosened", ("invar.toml", None, "")),
    "acknowledged": (
        "acknowledgement_added",
        ("invar-acknowledgements.json", None, json.dumps({"version": 1, "acknowledgements": [ENTRY]})),
    ),
}


def test_each_edit_gets_its_verdict(sandbox):
    sandbox.write(PROJECT)
    sandbox.commit()
    assert verdicts(sandbox, CASES) == expected(CASES)


def test_another_tool_s_catalog_is_left_alone(sandbox):
    sandbox.write({FILE: "cars: {type: pandas.CSVDataset}\n"})
    sandbox.commit()
    assert verdicts(sandbox, {"edited": ("", (FILE, "cars", "boats"))}) == {"edited": ""}
