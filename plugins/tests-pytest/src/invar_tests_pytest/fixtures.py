"""A pytest session that stays open in a worker, and sets up its fixtures for whatever the guard runs next.

pytest has no public way to start a session without running it to its end, so this takes the steps of `pytest.main`.
"""

import doctest
import os
import warnings
from collections.abc import Generator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from _pytest.config import ConftestImportFailure, _prepareconfig
from _pytest.skipping import evaluate_xfail_marks

from invar_python import LeftOut
from invar_tests_pytest.options import Options, arguments, override


def start(data: Mapping[str, Any]) -> "_Fixtures":
    fixtures = _Fixtures([Path(file).resolve() for file in data["with_names"]])
    # With --base, a conftest.py is imported once more, from the commit's copy.
    os.environ["PY_IGNORE_IMPORTMISMATCH"] = "1"
    # A file makes pytest load the conftest.py of its own folder and of those above, and no other.
    anchors = [*data["others"], str(next(Path(data["folder"]).glob("*.py")))]
    with warnings.catch_warnings():
        try:
            config = _prepareconfig([*arguments(), "--capture=no", "-qq", *anchors], [Options(), fixtures])
        except ConftestImportFailure as failure:
            raise failure.cause from None
        override(config.option)
        fixtures.session = pytest.Session.from_config(config)
        config._do_configure()
        config.hook.pytest_sessionstart(session=fixtures.session)
    return fixtures


class _File(pytest.Module):
    """Stands for a module that is imported already."""

    def collect(self) -> list[pytest.Item]:
        return [self.item("")]

    def item(self, name: str) -> pytest.DoctestItem:
        test = doctest.DocTest([], {}, name, str(self.path), 0, "")
        return pytest.DoctestItem.from_parent(self, name=name, runner=doctest.DebugRunner(), dtest=test)  # type: ignore[arg-type]


class _Fixtures:
    """A pytest plugin. Calling it tears down the fixtures of the last call, and sets up new ones."""

    session: pytest.Session

    def __init__(self, with_names: list[Path]) -> None:
        self._with_names = with_names
        self._wanted: list[Path] = []
        self._files: dict[Path, _File] = {}
        self._current: pytest.Item | None = None
        self._folder = Path.cwd()

    def __call__(self, module: ModuleType, owner: str | None, names: dict[str, Any]) -> None:
        path = Path(os.path.abspath(module.__file__ or ""))  # noqa: PTH100
        with warnings.catch_warnings():
            file = self._files.get(path) or self._collected(path, module)
            file.obj = module
            item = file.item(f"{module.__name__}.{owner}" if owner else module.__name__)
            item.dtest.globs = names
            item.ihook.pytest_collection_modifyitems(session=self.session, config=item.config, items=[item])
            try:
                self._set_up(item)
                if mark := evaluate_xfail_marks(item):
                    pytest.xfail(mark.reason or "it is expected to fail")
            except (pytest.skip.Exception, pytest.xfail.Exception) as skipped:
                if owner:
                    raise LeftOut(f"pytest skips it: {skipped}") from None

    def _collected(self, path: Path, module: ModuleType) -> _File:
        """The commit's copy lies outside the project, so it takes the place of today's file."""
        today = path if path.is_relative_to(root := self.session.startpath) else _counterpart(path, root)
        self._wanted = [*self._with_names, today]
        self.session.perform_collect(list(map(str, self._wanted)))
        if today not in self._files:
            raise RuntimeError(f"pytest could not collect {today.name}")
        # The doctest namespace lasts for the session, so it has the names that earlier tests' fixtures put there.
        for conftest in self._with_names:
            self._files[conftest].obj = module
            self._set_up(self._files[conftest].item(""))
        return self._files.setdefault(path, self._files[today])

    def _set_up(self, item: pytest.Item) -> None:
        previous, self._current = self._current, item
        if previous:
            os.chdir(self._folder)  # a fixture that lasts longer may have chosen it
            with suppress(Exception, pytest.fail.Exception):  # it may check on a test that never ran
                previous.ihook.pytest_runtest_teardown(item=previous, nextitem=item)
        call = pytest.CallInfo.from_call(partial(item.ihook.pytest_runtest_setup, item=item), "setup")
        item.ihook.pytest_runtest_makereport(item=item, call=call)  # fixtures such as tmp_path read it as they end
        self._folder = Path.cwd()
        if call.excinfo:
            raise call.excinfo.value

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Generator[None, object, list[_File]]:
        yield
        if file_path not in self._wanted:
            return []
        self._files[file_path] = _File.from_parent(parent, path=file_path)
        return [self._files[file_path]]


def _counterpart(copy: Path, root: Path) -> Path:
    tails = (root.joinpath(*copy.parts[start:]) for start in range(1, len(copy.parts)))
    return next((file for file in tails if file.is_file()), copy)
