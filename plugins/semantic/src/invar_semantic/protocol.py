"""What coding agents are told about analytics queries."""


def text() -> str:
    return """## Analytics queries

- If the project has a query catalog, report a figure only from a query that the `invar_query_validate` tool passes.
- Use the corrected query in a remediation, and pass on each disclosure. Never edit the catalog to get a pass.
- Only a person may accept an issue of severity `ack`. `invar query --help` lists the commands.
"""
