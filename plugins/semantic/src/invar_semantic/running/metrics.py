"""The rows of a request for metrics."""

from attrs import evolve

from invar_core import OperationError
from invar_semantic.catalog.model import Catalog
from invar_semantic.metrics.compiling import compile_metrics
from invar_semantic.metrics.refusals import Unanswerable
from invar_semantic.requests.model import QueryRequest
from invar_semantic.running.cells import Answer
from invar_semantic.running.database import Database
from invar_semantic.running.side_doors import refuse_side_doors


def answer_metrics(request: QueryRequest, catalog: Catalog, database: Database, limit: int) -> Answer:
    """An expression can single out any row, so a metric is held to what SQL is: it reads no small cells."""
    try:
        statement = compile_metrics(request, catalog, database.dialect)
    except Unanswerable as reason:
        raise OperationError(f"{reason}.", reason.issue.remediations[0].description, code="invalid_metric") from None
    try:
        refuse_side_doors(statement.select.sql(database.dialect), catalog, database.snapshot, database.dialect)
    except OperationError as error:
        message = error.message.replace("a request", "a request for its measures")
        raise OperationError(message, "Give `data_product_id` and `measures`.", code=error.code) from None
    return Answer(evolve(database.rows(statement.select, statement.parameters, limit), columns=statement.columns))
