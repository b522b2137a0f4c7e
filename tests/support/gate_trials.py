"""A gate with the built-in rules, and small generated data that fits its catalog."""

import random
import sqlite3
from pathlib import Path

from invar_semantic.catalog.loading import load_catalog
from invar_semantic.gate import Gate
from invar_semantic.rules import built_in_rules

CASES = Path(__file__).parents[1] / "semantic/cases/aggregation"
CATALOG = load_catalog(CASES / "catalog.yaml")
GATE = Gate(CATALOG, built_in_rules())


def blocks(report):
    return {issue.code for issue in report.issues if issue.severity == "block"}


def generated_database(seed):
    """Values repeat, and some parents have no children."""
    pick = random.Random(seed)
    places = [("00", "nation", "US"), ("01", "state", "AL"), *((f"01{n}", "county", "AL") for n in range(5))]
    people = [(*place, year, pick.randint(100, 9000), pick.randint(5, 90)) for place in places for year in (2018, 2019)]
    rows = {
        "customer": [(n, pick.choice("AB")) for n in range(5)],
        "invoice": [(n, pick.randrange(4), pick.choice("AB"), pick.choice([2.5, 4.0, 9.0])) for n in range(9)],
        "invoice_line": [
            (n, pick.randrange(7), pick.randrange(5), pick.choice([0.5, 1.5]), pick.randint(1, 3)) for n in range(20)
        ],
        "track": [(n, pick.randrange(2), pick.choice([1000, 2500])) for n in range(6)],
        "playlist_track": pick.sample([(playlist, track) for playlist in range(3) for track in range(6)], 11),
        "unemployment": [
            (fips, level, state, fips, year, force, force - idle, idle, 100 * idle / force)
            for fips, level, state, year, force, idle in people
        ],
    }
    database = sqlite3.connect(":memory:")
    for name, product in CATALOG.data_products.items():
        database.execute(f"CREATE TABLE {product.table} ({', '.join(product.variables)})")
        database.executemany(f"INSERT INTO {product.table} VALUES ({', '.join('?' * len(rows[name][0]))})", rows[name])
    return database
