"""What the database shows. These rules find nothing unless one is named."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_semantic.rules.declaring import Finding, query_rule

if TYPE_CHECKING:
    from invar_semantic.plan.model import Plan


@query_rule(
    "ENGINE_REJECTS",
    summary="The database refuses to prepare the query. Needs a database.",
    reason="It cannot run, whatever the catalog says of it.",
    bad="SELECT id FROM orders WHERE SUM(total) > 5",
    good="SELECT id FROM orders WHERE total > 5",
    next_step="Correct what the database names, in its own dialect.",
)
def engine_rejects(plan: "Plan") -> Iterator[Finding]:
    if plan.inquiry and (message := plan.inquiry.rejection):
        from invar_semantic.probes.rejections import suggestion

        said = " ".join(message.split())
        hint = suggestion(message, plan.sql, plan.inquiry.session)
        text = f"The database rejects the query: {said}{'' if said.endswith(('.', '?', '!')) else '.'} {hint}"
        yield Finding(text.strip(), {"engine_message": said})
