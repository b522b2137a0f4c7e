"""The hooks that the agents family adds."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from attrs import frozen

from invar_core import hookspec

Mode = Literal["live", "record", "replay"]


@frozen(kw_only=True)
class RunWatcher:
    """Surrounds every run of every agent test, and can fail it.

    `prepare(context)` is called once, before any run. It gives JSON data, or None if the project does not use this
    watcher. `watch(data, observation)` is a context manager that is entered in the run's process before the agent is
    made. It gives a function, called once the test has ended, that returns a `Report` on the run. A failed report fails
    the run, an incomplete one leaves it unchecked, and its issues are shown with the test's.

    `before_import(data)` is an optional context manager. A process enters it before it imports the first test file, and
    stays in it. If entering raises, no test file is imported. It gives a function that is called after each import, and
    raises `InvarError` if the import did harm.

    A watcher with a `mode` is used only with that flag, `--record` or `--replay`.
    """

    name: str
    summary: str
    prepare: str | Callable[..., Any]
    watch: str | Callable[..., Any]
    before_import: str | Callable[..., Any] | None = None
    mode: Mode | None = None


@frozen(kw_only=True)
class RecordingReader:
    """One format of recorded runs. It has one or more of four functions, and readers are asked by rising `order`.

    `messages(items)` gives the list with its own format's items as OpenAI's or Anthropic's messages, and the rest as
    they are. It adds a `Gap` for what it cannot read, and an exception for an error that ended the run.
    `spans(document)` gives the `Span`s in a JSON object, or None if that is in another format.
    `convention(spans)` gives one trace's spans, with its own attributes put as OpenInference's or GenAI's.
    `companions(file, item)` gives the other files of the run that an item in this file of messages points to.
    """

    name: str
    summary: str
    messages: str | Callable[..., Any] | None = None
    spans: str | Callable[..., Any] | None = None
    convention: str | Callable[..., Any] | None = None
    companions: str | Callable[..., Any] | None = None
    order: int = 0


@hookspec
def invar_recording_readers() -> Iterable[RecordingReader]:
    """The formats that `import_messages` and `import_trace` read."""
    return ()


@hookspec
def invar_run_watchers() -> Iterable[RunWatcher]:
    """What surrounds each run of an agent test."""
    return ()
