"""The query gate as a LangChain tool."""

from pathlib import Path
from typing import Any

from langchain_core.tools import tool

from invar_core import InvarError
from invar_semantic import SemanticKernel

kernel = SemanticKernel.from_file(Path(__file__).with_name("catalog.yaml"))


@tool
def validate_analytics_query(
    data_product: str, dimensions: list[str], measures: list[str], aggregations: dict[str, str]
) -> dict[str, Any]:
    """Check a query before you run it. If `is_blocked`, follow a remediation and check again.

    `aggregations` gives each measure one of SUM, AVG, MIN, MAX, COUNT, RECOMPUTE and NONE.
    """
    request = {
        "data_product_id": data_product,
        "dimensions": dimensions,
        "measures": measures,
        "aggregations": aggregations,
    }
    try:
        return kernel.validate_query(request).to_dict()
    except InvarError as error:  # a malformed request, which the model can correct
        return error.to_dict()


if __name__ == "__main__":
    result = validate_analytics_query.invoke(
        {
            "data_product": "unemployment",
            "dimensions": ["state"],
            "measures": ["unemployment_rate"],
            "aggregations": {"unemployment_rate": "AVG"},
        }
    )
    for issue in result["issues"]:
        print(f"{issue['code']}: {issue['message']}\n{issue['remediations'][0]['description']}")
