"""Orders and refunds in SQLite. What the shop refuses is a `Failure`, with the reason."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from returns.result import Failure, Result, Success

from shop.core.pricing import Line, line_price, order_total

__all__ = ["Order", "create", "find_order", "place_order", "refund"]


@dataclass(frozen=True)
class Order:
    id: int
    customer: str
    lines: list[Line]
    coupon_percent: int = 0


def create(database: Path) -> Result[Path, str]:
    if database.exists():
        return Failure(f"{database} already exists")
    with closing(sqlite3.connect(database)) as db:
        db.executescript(Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
    return Success(database)


def place_order(database: Path, order: Order) -> Result[int, str]:
    """Gives the cents that were charged."""
    total = order_total(order.lines, order.coupon_percent)
    head = (order.id, order.customer, order.coupon_percent, total)
    lines = [(order.id, line.item, line.unit_cents, line.quantity) for line in order.lines]
    try:
        with closing(sqlite3.connect(database)) as db, db:
            db.execute("INSERT INTO orders VALUES (?, ?, ?, ?)", head)
            db.executemany("INSERT INTO order_lines VALUES (?, ?, ?, ?)", lines)
    except sqlite3.IntegrityError:
        return Failure(f"order {order.id} exists, or lists an item twice")
    return Success(total)


def find_order(database: Path, order_id: int) -> Result[Order, str]:
    with closing(sqlite3.connect(database)) as db:
        found = db.execute("SELECT customer, coupon_percent FROM orders WHERE id = ?", (order_id,)).fetchone()
        rows = db.execute("SELECT item, unit_cents, quantity FROM order_lines WHERE order_id = ?", (order_id,))
        lines = [Line(*row) for row in rows]
    if found is None:
        return Failure(f"there is no order {order_id}")
    customer, coupon_percent = found
    return Success(Order(order_id, customer, lines, coupon_percent))


def refund(database: Path, order_id: int, item: str) -> Result[int, str]:
    """Gives the cents that were paid back."""
    return find_order(database, order_id).bind(lambda order: _pay_back(database, order, item))


def _pay_back(database: Path, order: Order, item: str) -> Result[int, str]:
    line = next((line for line in order.lines if line.item == item), None)
    if line is None:
        return Failure(f"order {order.id} has no {item}")
    cents = line_price(line, order.coupon_percent)
    try:
        with closing(sqlite3.connect(database)) as db, db:
            db.execute("INSERT INTO refunds VALUES (?, ?, ?)", (order.id, item, cents))
    except sqlite3.IntegrityError:
        return Failure("each item can be refunded only once")
    return Success(cents)
