"""What a project may need from a plugin that is not installed, which therefore cannot say so itself.

It is what lets an error name the package to install. No other module here may name a plugin.
"""

PLUGINS_BY_SCHEME = {
    "postgres": "invar-sql-postgres",
    "postgresql": "invar-sql-postgres",
    "duckdb": "invar-sql-duckdb",
    "mysql": "invar-sql-mysql",
    "mariadb": "invar-sql-mysql",
}
