"""A warm validation, against the time that sqlglot takes to parse and qualify the same query."""

import json
import sys
import time

import sqlglot
from attrs import evolve
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from harness import ROOT, RUNS, Row, report
from invar_semantic.catalog.loading import load_catalog
from invar_semantic.gate import Gate
from invar_semantic.rules import built_in_rules

CASES = ROOT / "tests/semantic/cases/aggregation"
AT_MOST = 5


def milliseconds(works, sql):
    """The best CPU time of each. They take turns of a few runs, so that a busy moment slows them alike."""
    best = dict.fromkeys(works, float("inf"))
    for work in [work for _ in range(3 * RUNS) for work in works for _ in range(3)]:
        start = time.process_time()
        work(sql)
        best[work] = min(best[work], 1000 * (time.process_time() - start))
    return tuple(best.values())


def rows(catalog, cases):
    gate = Gate(catalog, built_in_rules())
    tables = {each.table: dict.fromkeys(each.variables, "int") for each in catalog.data_products.values()}
    schema = MappingSchema(tables, dialect="sqlite")

    def baseline(sql):
        qualify(sqlglot.parse_one(sql, "sqlite"), schema=schema, dialect="sqlite")

    def ours(sql):
        return gate.check(sql, "sqlite")

    right = sum(ours(case["sql"]).status == ("passed" if case["correct"] else "failed") for case in cases)
    yield Row(f"Right verdicts, {len(tables):,} tables", "", str(right), "", str(len(cases)), right == len(cases))
    pairs = [milliseconds((baseline, ours), case["sql"]) for case in cases]
    mean = tuple(sum(side) / len(pairs) for side in zip(*pairs, strict=True))
    for name, (theirs, mine) in (("Mean", mean), ("Worst", max(pairs, key=lambda pair: pair[1] / pair[0]))):
        shown = (f"{theirs:.2f} ms", f"{mine:.2f} ms", f"{mine / theirs:.1f}x")
        yield Row(f"{name} query, {len(tables):,} tables", *shown, f"at most {AT_MOST}x", mine <= AT_MOST * theirs)


def main():
    cases = [json.loads(line) for line in (CASES / "queries.jsonl").read_text().splitlines()]
    small = load_catalog(CASES / "catalog.yaml")
    products = small.data_products
    more = {f"copy_{n}": evolve(products["invoice"], table=f"copy_{n}") for n in range(1000 - len(products))}
    large = evolve(small, data_products=products | more)
    return report("The query gate", [*rows(small, cases), *rows(large, cases)])


if __name__ == "__main__":
    sys.exit(main())
