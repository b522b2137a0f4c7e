"""The checks on a request's names, as `invar rules` lists them. No pack turns one off: such a request has no SQL."""

from invar_core import Rule, Severity


def _rule(code: str, summary: str, reason: str, bad: str, good: str, next_step: str) -> Rule:
    return Rule(
        name=code,
        domain="query-request",
        check="invar_semantic.requests.selections:resolve_request",
        summary=summary,
        severity=Severity.BLOCK,
        category="query",
        reason=reason,
        bad=bad,
        good=good,
        next_step=next_step,
    )


_NO_MEANING = "The catalog says nothing of it, so the figure could be neither computed nor judged."
_LOOK_IT_UP = "Use the name that is suggested, or look it up with `invar query context`."

REQUEST_RULES = (
    _rule(
        "UNKNOWN_DATA_PRODUCT",
        "A request names a data product that the catalog lacks.",
        _NO_MEANING,
        '"data_product_id": "invoices"',
        '"data_product_id": "invoice"',
        _LOOK_IT_UP,
    ),
    _rule(
        "UNKNOWN_METRIC",
        "A request names a metric that the catalog lacks, or a measure or indicator that its product lacks.",
        _NO_MEANING,
        '"measures": ["Totals"]',
        '"measures": ["Total"]',
        _LOOK_IT_UP,
    ),
    _rule(
        "UNKNOWN_DIMENSION",
        "A request groups by something that is not a dimension of its product.",
        _NO_MEANING,
        '"dimensions": ["Country"]',
        '"dimensions": ["BillingCountry"]',
        _LOOK_IT_UP,
    ),
    _rule(
        "UNKNOWN_ATTRIBUTE",
        "A request filters on a variable that its product lacks.",
        _NO_MEANING,
        '"filters": [{"variable": "yr", "operator": "=", "value": 2019}]',
        '"filters": [{"variable": "year", "operator": "=", "value": 2019}]',
        _LOOK_IT_UP,
    ),
    _rule(
        "INVALID_TIME_GRAIN",
        "A request's time grain is not one of the five.",
        "Nothing says where such a period starts or ends.",
        '"time_grain": "fortnight"',
        '"time_grain": "week"',
        "Give day, week, month, quarter or year, or leave out time_grain.",
    ),
    _rule(
        "INVALID_METRIC",
        "A metric's definition is wrong, or it has no value in the way that a request asks.",
        "A figure of a month before, for example, exists only for a period.",
        '"metrics": ["monthly_growth"]',
        '"metrics": ["monthly_growth"], "time_grain": "month"',
        "Follow the message. `invar query catalog check` lists the mistakes in every definition.",
    ),
    _rule(
        "INVALID_CONVERSION",
        "A request asks for a reference version that its figures cannot be converted to.",
        "Only a sum can be shared out among new codes, and only by a crosswalk.",
        '"reference_version": 2020, "aggregations": {"people": "MAX"}',
        '"reference_version": 2020, "aggregations": {"people": "SUM"}',
        "Add a crosswalk to the catalog, and ask for sums or recomputed indicators.",
    ),
)
