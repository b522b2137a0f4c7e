"""What the setup-django plugin gives."""

from collections.abc import Iterator

from invar_core import hookimpl
from invar_python import SetUp


@hookimpl
def invar_setups() -> Iterator[SetUp]:
    summary = "Calls django.setup() with the project's settings."
    yield SetUp(name="django", summary=summary, find="invar_setup_django.settings:find")
