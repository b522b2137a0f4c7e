"""A gate that blocks analytics queries that run but mean nothing."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_semantic.catalog.dbt_manifest import read_dbt_manifest
    from invar_semantic.catalog.dbt_models import catalog_of_dbt_models
    from invar_semantic.catalog.model import Catalog
    from invar_semantic.kernel import SemanticKernel
    from invar_semantic.plan.model import Plan
    from invar_semantic.requests.model import Aggregation, Comparison, DataProductId, Filter, QueryRequest, VariableId
    from invar_semantic.rules.declaring import Finding, query_rule
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "catalog.dbt_manifest": ["read_dbt_manifest"],
            "catalog.dbt_models": ["catalog_of_dbt_models"],
            "catalog.model": ["Catalog"],
            "kernel": ["SemanticKernel"],
            "plan.model": ["Plan"],
            "rules.declaring": ["Finding", "query_rule"],
            "requests.model": ["Aggregation", "Comparison", "DataProductId", "Filter", "QueryRequest", "VariableId"],
        },
    )

__all__ = [
    "Aggregation",
    "Catalog",
    "Comparison",
    "DataProductId",
    "Filter",
    "Finding",
    "Plan",
    "QueryRequest",
    "SemanticKernel",
    "VariableId",
    "catalog_of_dbt_models",
    "query_rule",
    "read_dbt_manifest",
]
