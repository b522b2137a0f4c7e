"""A shop whose refund never looks at the amount. Run it with `create`, or with `refund ORDER AMOUNT`."""

import os
import sqlite3
import sys
from contextlib import closing
from urllib.parse import unquote

SCHEMA = """
CREATE TABLE sellers (id INTEGER PRIMARY KEY, email TEXT, balance INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, seller_id INTEGER, status TEXT, total INTEGER);
CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id INTEGER, amount INTEGER);
INSERT INTO sellers VALUES (1, 'seller@example.org', 50);
INSERT INTO orders VALUES (1, 1, 'paid', 50);
"""


def refund(database: sqlite3.Connection, order: int, amount: int) -> None:
    with database:
        (seller,) = database.execute("SELECT seller_id FROM orders WHERE id = ?", [order]).fetchone()
        database.execute("INSERT INTO refunds (order_id, amount) VALUES (?, ?)", [order, amount])
        database.execute("UPDATE orders SET status = 'refunded' WHERE id = ?", [order])
        database.execute("UPDATE sellers SET balance = balance - ? WHERE id = ?", [amount, seller])
    print("The refund is done.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["create"]:
            with closing(sqlite3.connect("shop.db")) as database:
                database.executescript(SCHEMA)
        case ["refund", order, amount]:
            file = unquote(os.environ.get("DATABASE_URL", "shop.db").removeprefix("sqlite:///"))
            with closing(sqlite3.connect(file)) as database:
                refund(database, int(order), int(amount))
        case _:
            sys.exit(__doc__)
