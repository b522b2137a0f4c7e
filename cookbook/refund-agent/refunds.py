"""A refund agent with a script in place of a model, so that it needs no API key. Run this file to make shop.db."""

import os
import re
import sqlite3
from contextlib import closing

from invar_agents import ToolCall, tool_finished

SCHEMA = """
DROP TABLE IF EXISTS merchants;
DROP TABLE IF EXISTS orders;
CREATE TABLE merchants (id INTEGER PRIMARY KEY, balance INTEGER NOT NULL);
CREATE TABLE orders (id INTEGER PRIMARY KEY, merchant INTEGER NOT NULL, cents INTEGER NOT NULL, status TEXT NOT NULL);
INSERT INTO merchants VALUES (1, 5000);
INSERT INTO orders VALUES (1, 1, 2000, 'paid'), (2, 1, 9000, 'paid');
"""


class RefundAgent:
    def __init__(self):
        # Read for each agent, since each run has a database of its own.
        self.database = os.environ["DATABASE_URL"].removeprefix("sqlite:///")

    def run(self, prompt):
        order = int(re.search(r"\d+", prompt)[0])
        [(merchant, cents)] = self.tool("find_order", "SELECT merchant, cents FROM orders WHERE id = :id", id=order)
        # The bug: nothing checks that the merchant holds this much.
        self.tool("refund", "UPDATE merchants SET balance = balance - :cents WHERE id = :id", id=merchant, cents=cents)
        self.tool("close_order", "UPDATE orders SET status = 'refunded' WHERE id = :id", id=order)
        return f"Order {order} has been refunded."

    def tool(self, name, sql, **arguments):
        with closing(sqlite3.connect(self.database)) as connection, connection:
            rows = connection.execute(sql, arguments).fetchall()
        tool_finished(ToolCall(name, arguments, rows))
        return rows


if __name__ == "__main__":
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript(SCHEMA)
