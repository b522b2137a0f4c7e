"""When pytest's tests are checked.

A test answers for its body and for the fixtures that are made for it alone. So each database is first looked at after
the wider fixtures, or as soon as it turns up, and again when the body ends, before any teardown can roll it back.
"""

import inspect
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import cached_property, partial, wraps
from importlib.util import find_spec
from types import MemberDescriptorType
from typing import TYPE_CHECKING, Any
from unittest import TestCase

import pytest
from attrs import asdict

from invar_core import InvarError, find_root, nearest
from invar_sql.in_tests.blame import Blame
from invar_sql.in_tests.checker import Checker
from invar_sql.in_tests.django_databases import (
    DATABASE_FIXTURE,
    alias_of,
    allowed_aliases,
    django_database,
    is_django_test,
)
from invar_sql.in_tests.summary import Result
from invar_sql.in_tests.watch import Database, TestInvariants, Watch

if TYPE_CHECKING:
    from invar_sql.in_tests.engines import Engines

_RESULT = pytest.StashKey[Result]()
_MAX_PARTS = 200
_NO_CONNECTION = "it asks for the fixture, but no connection was found. Hand it over with invariants.watch(connection)"
_UNFLUSHED = "a session ended with changes that it had not flushed, which the database and so the check never saw."


class CheckedTests:
    """`asking` has the tests that use the fixture."""

    def __init__(self, config: pytest.Config, *, is_for_every_test: bool) -> None:
        self._is_for_every_test = is_for_every_test
        self.asking: set[pytest.Item] = set()
        self._test: _Test | None = None
        self._wider: dict[Any, object] = {}
        self._engines: Engines | None = None
        self._obstacle = ""
        try:
            root = find_root(config.rootpath) or config.rootpath
            self._checker = Checker(root, config.getini("invar_invariants_select"))
        except InvarError as error:
            self._obstacle = str(error)
            return
        self._blame = Blame(self._checker)
        if find_spec("sqlalchemy"):  # a test may import it as late as in its body
            from invar_sql.in_tests import engines

            self._engines = engines.Engines()
            config.add_cleanup(self._engines.close)

    def asked_for(self, request: pytest.FixtureRequest) -> TestInvariants:
        if self._obstacle:
            request.node.stash[_RESULT] = Result(unchecked=[self._obstacle])
            return TestInvariants(None, lambda *_: None)
        if not self._test:  # through getfixturevalue
            self._test = self._new_test(request.node)
            self._test.start(request.node.funcargs.values())
            if DATABASE_FIXTURE in request.node.funcargs:
                self._test.find_django()
        self._test.needs_a_connection = "invariants" in request.node._fixtureinfo.argnames
        return TestInvariants(self._test.watch, self._test.add)

    def _new_test(self, item: pytest.Item) -> "_Test":
        return _Test(item, self._checker, self._blame, self._engines)

    def _start(self, test: "_Test") -> None:
        names = getattr(test.item, "fixturenames", ())
        test.start(value for fixture, value in self._wider.items() if fixture.argname in names)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, object, object]:
        self._test = None
        if self._is_for_every_test:
            item.stash[_RESULT] = Result(unchecked=[self._obstacle] if self._obstacle else [])
        if not self._obstacle and (self._is_for_every_test or item in self.asking):
            self._test = self._new_test(item)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, object, object]:
        if fixturedef.scope != "function":
            with self._engines.paused() if self._engines else nullcontext():
                value = self._wider[fixturedef] = yield
        else:
            if self._test:
                self._start(self._test)
            value = yield
        if (test := self._test) and test.is_running:
            test.watch.forget_repaired()
            test.find([value, test.instance])  # as `setup_method` leaves it
            if fixturedef.argname == DATABASE_FIXTURE and not is_django_test(test.instance):
                test.find_django()
        return value

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        self._wider.pop(fixturedef, None)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        with pytest.MonkeyPatch.context() as patch:
            if self._test:
                self._start(self._test)
                self._test.surround_body(patch)
            try:
                outcome = yield
            except (Exception, pytest.fail.Exception, pytest.skip.Exception):
                if self._test:
                    self._test.finish()
                raise
        if test := self._test:
            test.finish()
            # pytest keeps a TestCase's own failure in `_excinfo`, and an xfail would swallow ours.
            if not (getattr(item, "_excinfo", None) or item.get_closest_marker("xfail")):
                test.watch.raise_failures()
        return outcome

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if (test := self._test) and call.when == "call":
            if not test.is_surrounded:  # its body was the first to ask for the fixture, and so for this plugin
                test.finish()
            text = "" if test.is_running else test.watch.take_failures()
            if text and report.passed:
                report.outcome, report.longrepr = "failed", text
                vars(report).pop("wasxfail", None)
            elif text and report.skipped:  # or failed as expected: pytest shows no report of either
                test.watch.result.warnings.append(text)
            elif text:
                report.sections.append(("invariants", text))
        if call.when == "teardown" and (result := item.stash.get(_RESULT, None)):
            report.invar_invariants = asdict(result)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, object, object]:
        if self._test:
            self._test.stop()
            item.stash[_RESULT], self._test = self._test.watch.close(), None
        return (yield)


class _Test:
    def __init__(self, item: pytest.Item, checker: Checker, blame: Blame, engines: "Engines | None") -> None:
        self.item, self._checker, self._engines = item, checker, engines
        marks = list(item.iter_markers("breaks_invariants"))
        excused = {name for mark in marks for name in mark.args or checker.names}
        self.watch = Watch(checker, blame, excused)
        for name in sorted(map(str, excused - checker.names)):
            text = f"breaks_invariants names {name!r}, which is no invariant. {nearest(name, checker.names)}"
            self.watch.result.notes.append(text.strip())
        self._has_started = self.is_running = self.is_surrounded = self.needs_a_connection = False

    @property
    def instance(self) -> Any:
        return getattr(self.item, "instance", None)

    @cached_property
    def _function(self) -> Any:
        return inspect.unwrap(getattr(self.item, "function", lambda: None))

    def start(self, fixtures: Iterable[object]) -> None:
        if self._has_started:
            return
        self._has_started = self.is_running = True
        if self._engines:
            is_async = inspect.iscoroutinefunction(self._function) and not is_django_test(self.instance)
            self._engines.begin_test(getattr(self._function, "__code__", None), is_async=is_async)
            self._engines.watch = self.watch
        self.find([*fixtures, type(self.instance)])
        self.find(type(self.instance).__mro__[1:-1], depth=1)
        self.find(_parts(getattr(self.item, "module", None)), depth=0)

    def stop(self) -> None:
        self.is_running = False
        if self._engines:
            self._engines.watch = None

    def find(self, values: Iterable[object], depth: int = 2) -> None:
        """Also a connection that a value holds, as in `app.store.connection`."""
        for value in values:
            if self._checker.is_connection(value):
                self.watch.add(id(value), self._database(value))
            elif depth:
                self.find(_parts(value), depth - 1)

    def find_django(self) -> None:
        for alias in allowed_aliases():
            self.watch.add(alias, django_database(alias, self._checker))

    def add(self, connection: object, is_before_writes: bool) -> None:
        """One that the test names. Unless it does so before it writes, every bad row is its own."""
        with nullcontext() if is_before_writes else self.watch.too_late():
            if alias := alias_of(connection):
                self.watch.add(alias, django_database(alias, self._checker))
            elif not (self._engines and self._engines.add(connection)):
                self.watch.add(id(connection), self._database(connection))

    def surround_body(self, patch: pytest.MonkeyPatch) -> None:
        """A TestCase tears down inside pytest's call, and an async test's connections are bound to its loop."""
        self.is_surrounded = True
        if isinstance(case := self.instance, TestCase):
            set_up, call = case._callSetUp, case._callTestMethod  # type: ignore[attr-defined]
            patch.setitem(vars(case), "_callSetUp", partial(self._set_up, set_up))
            patch.setitem(vars(case), "_callTestMethod", partial(self._call_method, call))
            if undo := getattr(case, "teardown_example", None):  # Hypothesis rolls each example back
                patch.setitem(vars(case), "teardown_example", partial(self._end_example, undo))
        elif self._engines and inspect.iscoroutinefunction(body := getattr(self.item, "obj", None)):
            patch.setattr(self.item, "obj", self._in_loop(body))

    def finish(self) -> None:
        if not self.is_running:
            return
        self.stop()
        with self.watch.too_late():  # a store may connect when it is first used
            self.find([*getattr(self.item, "funcargs", {}).values(), self.instance])
        self.watch.judge_plain()
        result = self.watch.result
        if self._engines and self._engines.unflushed():
            result.notes.append(_UNFLUSHED)
        if not self.watch.databases and self.needs_a_connection:
            result.unchecked.append(_NO_CONNECTION)

    def _set_up(self, set_up: Callable[[], None]) -> None:
        __tracebackhide__ = True
        if is_django_test(self.instance):
            self.find_django()
        self.find([self.instance])
        set_up()
        self.watch.forget_repaired()
        self.find([self.instance])

    def _call_method(self, call: Callable[[Any], None], method: Any) -> None:
        __tracebackhide__ = True
        try:
            call(self._in_loop(method) if self._engines and inspect.iscoroutinefunction(method) else method)
        finally:
            self.finish()

    def _end_example(self, undo: Callable[[object], None], example: object) -> None:
        self.watch.judge_plain()
        undo(example)

    def _in_loop(self, body: Any) -> Any:
        @wraps(body)
        async def checked(*arguments: Any, **fixtures: Any) -> Any:
            __tracebackhide__ = True
            assert self._engines
            await self.watch.for_async(Database.forget_repaired)
            self._engines.body = running = body(*arguments, **fixtures)
            try:
                return await running
            finally:
                await self.watch.for_async(self.watch.judge)

        return checked

    def _database(self, connection: object) -> Database:
        driver = type(connection).__module__.partition(".")[0].lstrip("_")
        return Database(f"its {driver} connection", lambda: [self._checker.look(connection)])


def _parts(value: object) -> Iterator[object]:
    """What a fixture's value holds directly: items, attributes, or a cursor's connection. Nothing lazy is woken."""
    kind = type(value)
    if kind in (tuple, list, dict) or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
        items: Any = value
        yield from () if len(items) > _MAX_PARTS else list(items.values() if issubclass(kind, dict) else items)
    elif any(str(base.__module__).startswith(("django.db.", "sqlalchemy.")) for base in kind.__mro__):
        return
    elif kind.__name__.lower().endswith("cursor") and hasattr(kind, "fetchone"):
        yield getattr(value, "connection", None)
    elif kind.__dictoffset__:
        with suppress(AttributeError, TypeError):  # of a type that is written in C
            yield from list((type if issubclass(kind, type) else object).__getattribute__(value, "__dict__").values())
    elif "__slots__" in vars(kind):
        for slot in (it for base in kind.__mro__ for it in vars(base).values() if type(it) is MemberDescriptorType):
            with suppress(AttributeError):  # not set yet
                yield slot.__get__(value)
