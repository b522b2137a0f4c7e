"""What the decorators of the team's library, acme, do."""

from collections.abc import Iterator

from invar_core import hookimpl
from invar_python import Decorator


@hookimpl
def invar_decorators() -> Iterator[Decorator]:
    yield Decorator(name="acme.tracing.traced", role="wrapper")
    yield Decorator(name="acme.jobs.nightly", role="entry_point")
