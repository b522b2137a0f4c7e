"""Makes labor.db. In the North, the counties' rates average 7%, and 4.06% of the labor force is out of work."""

import sqlite3
from contextlib import closing

with closing(sqlite3.connect("labor.db")) as database:
    database.executescript("""
        DROP TABLE IF EXISTS unemployment;
        CREATE TABLE unemployment (
            county TEXT, state TEXT, year INT, labor_force INT, unemployed INT, unemployment_rate REAL
        );
        INSERT INTO unemployment VALUES
            ('Harbor', 'North', 2024, 99000, 3960, 4.0),
            ('Ridge', 'North', 2024, 1000, 100, 10.0),
            ('Delta', 'South', 2024, 20000, 1000, 5.0);
    """)
