"""A small catalog with its data, for the tests of requests."""

import json

CATALOG = """
universes:
  workers: People who work or look for work.
  adults: {description: All adults.}
reference_systems:
  districts:
    versions: [2000, 2010, 2020, 2030]
    crosswalks:
      - {from_version: 2010, to_version: 2020, table: walk, from_column: was, to_column: becomes, weight: part,
         method: pop_weighted}
      - {from_version: 2020, to_version: 2030, table: merger, from_column: was, to_column: becomes}
data_products:
  unemployment:
    table: unemp
    universe: workers
    grain: [fips, year]
    time: year
    levels: {column: level, order: [county, state]}
    variables:
      fips: {role: dimension}
      level: {role: dimension}
      state: {role: dimension}
      year: {role: dimension, type: integer}
      labor_force: {role: measure, type: integer, unit: persons, additive_over_time: false}
      unemployed: {role: measure, type: integer, unit: persons, additive_over_time: false}
      unemployment_rate: {role: indicator, numerator: unemployed, denominator: labor_force, scale: 100}
      median_wage: {role: indicator}
  sales:
    table: Sales
    grain: [id]
    time: sold
    variables:
      id: {role: dimension}
      Region: {role: dimension}
      sold: {role: dimension, type: date}
      amount: {role: measure, type: integer, unit: USD}
  refunds:
    table: refunds
    grain: [id]
    variables:
      id: {role: dimension}
      Region: {role: dimension}
      amount: {role: measure, type: integer, unit: USD}
  census:
    table: census
    grain: [district]
    reference_system: {system: districts, version: 2010, column: district}
    variables:
      district: {role: dimension}
      people: {role: measure, type: integer}
  voters:
    table: voters
    grain: [district]
    reference_system: {system: districts, version: 2020, column: district}
    variables:
      district: {role: dimension}
      registered: {role: measure, type: integer}
  cases:
    table: cases
    grain: [ward, age]
    suppression: {threshold: 5, count: patients}
    variables:
      ward: {role: dimension}
      age: {role: dimension}
      patients: {role: measure, type: integer}
"""

DATA = """
CREATE TABLE unemp (fips TEXT, level TEXT, state TEXT, year INT, labor_force INT, unemployed INT,
                    unemployment_rate FLOAT, median_wage INT);
INSERT INTO unemp VALUES
    ('n1', 'county', 'N', 2019, 900, 27, 3, 40), ('n2', 'county', 'N', 2019, 100, 10, 10, 30),
    ('n', 'state', 'N', 2019, 1000, 37, 3.7, 39), ('n1', 'county', 'N', 2020, 800, 80, 10, 41),
    ('s1', 'county', 'S', 2019, 0, 0, NULL, NULL), ('x1', 'county', NULL, 2019, 8, 1, 12.5, 20),
    ('x', 'state', NULL, 2019, 8, 1, 12.5, 20), ('n', 'state', 'N', 2020, 800, 80, 10, 41);
CREATE TABLE Sales (id INT, Region TEXT, sold DATE, amount INT);
INSERT INTO Sales VALUES (1, 'east', '2023-12-31', 1), (2, 'east', '2024-01-01', 2), (3, NULL, '2024-01-07', 4),
    (4, 'o''hara', '2024-03-31', 8), (5, 'east', '2024-05-15', 16);
CREATE TABLE refunds (id INT, Region TEXT, amount INT);
INSERT INTO refunds VALUES (1, 'east', 1), (2, 'east', 2), (3, NULL, 3), (4, 'west', 5);
CREATE TABLE census (district TEXT, people INT);
INSERT INTO census VALUES ('a', 100), ('b', 40), ('lost', 7);
CREATE TABLE voters (district TEXT, registered INT);
INSERT INTO voters VALUES ('x', 20), ('y', 90);
CREATE TABLE walk (was TEXT, becomes TEXT, part FLOAT);
INSERT INTO walk VALUES ('a', 'x', 0.25), ('a', 'y', 0.75), ('b', 'y', 1);
CREATE TABLE merger (was TEXT, becomes TEXT);
INSERT INTO merger VALUES ('x', 'z'), ('y', 'z');
CREATE TABLE cases (ward TEXT, age TEXT, patients INT);
INSERT INTO cases VALUES ('a', 'old', 2), ('a', 'young', 30), ('b', 'old', 11), ('b', 'young', 12),
    ('c', 'old', 70), ('c', 'young', 80);
"""

HOUSE_RULE = """
from invar_core import hookimpl
from invar_semantic.rules import Finding, query_rule


def about_refunds(code):
    @query_rule(code, summary="Refunds.", reason="Late.", bad="x", good="y", next_step="Wait.", severity="ack")
    def rule(plan):
        if "refunds" in plan.products:
            yield Finding("refunds are provisional")

    return rule


@hookimpl
def invar_rules():
    yield about_refunds("PROVISIONAL")
    yield about_refunds("UNAUDITED")
"""


def asking(product, measures, dimensions=(), **more):
    return {"data_product_id": product, "dimensions": list(dimensions), "measures": list(measures), **more}


def where(variable, operator, value):
    return {"variable": variable, "operator": operator, "value": value}


def as_flag(request):
    return "--request", json.dumps(request)
