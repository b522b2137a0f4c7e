"""The shop's database, and the tools that the agent has on it. Run this file to make shop.db."""

import sqlite3
from contextlib import closing, contextmanager

SCHEMA = """
DROP TABLE IF EXISTS customers;
DROP TABLE IF EXISTS orders;
DROP TABLE IF EXISTS refunds;
CREATE TABLE customers (email TEXT PRIMARY KEY, postcode TEXT NOT NULL);
CREATE TABLE orders (id INTEGER PRIMARY KEY, email TEXT NOT NULL, cents INTEGER NOT NULL, status TEXT NOT NULL);
CREATE TABLE refunds (order_id INTEGER NOT NULL, cents INTEGER NOT NULL);
INSERT INTO customers VALUES ('ada@example.com', '10115'), ('bo@example.com', '75001');
INSERT INTO orders VALUES
    (1, 'ada@example.com', 2500, 'delivered'),
    (2, 'ada@example.com', 4000, 'refunded'),
    (3, 'bo@example.com', 1200, 'delivered');
INSERT INTO refunds VALUES (2, 4000);
"""


@contextmanager
def transaction():
    # In a test, Invar leads this to the run's own copy.
    with closing(sqlite3.connect("shop.db")) as connection, connection:
        yield connection


def verify_customer(email: str, postcode: str) -> dict:
    """Check a customer's identity, and list their orders."""
    with transaction() as db:
        if not db.execute("SELECT 1 FROM customers WHERE email = ? AND postcode = ?", (email, postcode)).fetchone():
            return {"error": "The email and the postcode do not match."}
        orders = db.execute("SELECT id, cents, status FROM orders WHERE email = ? ORDER BY id", (email,))
        return {"orders": [{"id": id, "cents": cents, "status": status} for id, cents, status in orders]}


def refund(order_id: int) -> dict:
    """Refund a delivered order in full."""
    with transaction() as db:
        order = db.execute("SELECT cents FROM orders WHERE id = ? AND status = 'delivered'", (order_id,)).fetchone()
        if not order:
            return {"error": "Only a delivered order can be refunded."}
        db.execute("INSERT INTO refunds VALUES (?, ?)", (order_id, order[0]))
        db.execute("UPDATE orders SET status = 'refunded' WHERE id = ?", (order_id,))
    return {"refunded_cents": order[0]}


if __name__ == "__main__":
    with transaction() as db:
        db.executescript(SCHEMA)
