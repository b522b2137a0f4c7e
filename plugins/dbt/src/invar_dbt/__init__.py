"""dbt's tests as invariants, and its models against their grains."""
