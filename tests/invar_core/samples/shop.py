"""A third party's plugin, which uses only the host's public names."""

import sys
import time
from typing import Literal

from attrs import frozen, validators

from invar_core import (
    Basis,
    Check,
    CheckPart,
    Context,
    Effect,
    Issue,
    Location,
    Operation,
    Outcome,
    Remediation,
    Report,
    Reporter,
    Rule,
    SettingsTable,
    Severity,
    hookimpl,
    parameter,
)


@frozen
class Shelf:
    label: str
    depth: int = 1


@frozen
class ShopSettings:
    currency: Literal["eur", "usd"] = "eur"
    is_open: bool = True
    limit: int | None = None
    tags: tuple[str, ...] = ()
    shelves: tuple[Shelf, ...] = ()
    level: Severity = Severity.WARN


@frozen
class Order:
    items: tuple[str, ...] = parameter("What to buy.", positional=True)
    count: int = parameter("How many of each.", default=1, validator=validators.ge(1))
    gift: bool = parameter("Wrap it.", default=False)
    list_file: str | None = parameter("A shopping list.", default=None)
    waive: bool = parameter("Charge nothing.", default=False, people_only=True)


@frozen
class Quote:
    total: int
    gift: bool
    settings: ShopSettings


@frozen
class Audit:
    ending: Literal["held", "violated", "unchecked", "crash", "exit", "slow"] = "held"


def quote(request: Order, context: Context) -> Quote:
    if request.list_file:
        context.path(request.list_file)
    total = 0 if request.waive else len(request.items) * request.count
    return Quote(total, request.gift, context.settings("shop", ShopSettings))


def audit(request: Audit, context: Context) -> Report:
    match request.ending:
        case "crash":
            raise KeyError("till")
        case "exit":
            sys.exit(0)
        case "unchecked":
            return Report(checks=(Check("till", "audit", Outcome.UNCHECKED, detail="it is locked"),))
        case "violated":
            step = Remediation("COUNT", "Count it again.")
            issue = Issue("short", Severity.BLOCK, "till", "5 short \x1b[2J", Location("shop.py", 1), {}, (step,))
            return Report(checks=(Check("till", "audit", Outcome.VIOLATED),), issues=(issue,))
        case "slow":
            for done in range(8):
                time.sleep(0.1)
                context.progress(done, 8, "[counting]")
    return Report(checks=(Check("till", "audit", Outcome.HELD, Basis.OBSERVED),))


@hookimpl
def invar_operations():
    yield Operation(
        name="shop quote", summary="Price it.", run=quote, render=lambda q: f"{q.total} due", effect=Effect.READ
    )
    yield Operation(name="shop refund", summary="Pay back.", run=quote, effect=Effect.WRITE, people_only=True)
    yield Operation(name="audit", summary="Count the till.", run=audit, effect=Effect.READ)


@hookimpl
def invar_settings():
    yield SettingsTable(name="shop", model=ShopSettings)


@hookimpl
def invar_check_parts():
    yield CheckPart(name="till", summary="Count the till.", run=lambda context: audit(Audit(), context))


@hookimpl
def invar_reporters():
    yield Reporter(name="word", summary="", render=lambda r, _: r.status, suffixes=(".word",), appends_to="SHOP_LOG")


@hookimpl
def invar_rules():
    yield Rule(name="no_credit", domain="shop", check="absent:check", summary="Selling on credit.", reason="Debts.")
