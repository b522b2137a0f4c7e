"""The project's pytest options, less those that write files, start other processes or need a missing plugin."""

import inspect
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

# By the name under which pytest or a plugin keeps the option.
_OVERRIDES: dict[str, object] = {
    **dict.fromkeys(("xmlpath", "htmlpath", "report_log", "allure_report_dir", "basetemp", "debug", "pastebin")),
    **dict.fromkeys(("usepdb", "trace", "lf", "stepwise", "json_report", "looponfail", "testmon", "distload"), False),
    **dict.fromkeys(("strict", "strict_config", "strict_markers", "collectonly", "doctestmodules"), False),
    **dict.fromkeys(("no_cov", "benchmark_disable", "continue_on_collection_errors"), True),
    **dict.fromkeys(("numprocesses", "maxfail", "reruns", "timeout"), 0),
    "invar_invariants": False,
    "cov_source": [],
    "tx": [],
    "dist": "no",
}


def arguments() -> list[str]:
    """They come after the project's `addopts`, and so overrule them."""
    folder = Path(tempfile.gettempdir())
    settings = [f"cache_dir={folder / 'pytest-cache'}", "required_plugins=", "faulthandler_timeout=0"]
    # A result is cached by the code that ran, which the database invariants are no part of.
    settings += ["invar_invariants=false"]
    # A plugin that is not installed leaves its marks and settings unknown.
    settings += ["strict=false", "strict_config=false", "strict_markers=false"]
    warnings = ["ignore::pytest.PytestUnknownMarkWarning", "ignore::pytest.PytestConfigWarning"]
    return [
        *("--assert=plain", "--tb=no", "-pno:randomly", f"--log-file={folder / 'pytest.log'}"),
        *(f"--override-ini={setting}" for setting in settings),
        *(f"-W{warning}" for warning in warnings),
    ]


class Options:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config, parser: pytest.Parser, args: list[str]
    ) -> Generator[None, object, object]:
        early = early_config.known_args_namespace
        override(early)
        _tolerate_foreign_hooks(early_config.pluginmanager)
        early.file_or_dir = parser.parse_known_args(_known(args, parser)).file_or_dir
        result = yield
        args[:] = _known(args, parser)  # a conftest.py may have added options
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, object]:
        override(config.option)
        if config.getini("python_files") == ["test_*.py", "*_test.py"]:
            config.addinivalue_line("python_files", "test*.py")  # where unittest and Django look
        return (yield)


def override(options: object) -> None:
    overrides = {**_OVERRIDES, "benchmark_storage": tempfile.gettempdir()}
    vars(options).update({name: value for name, value in overrides.items() if hasattr(options, name)})


def _tolerate_foreign_hooks(manager: pytest.PytestPluginManager) -> None:
    """A conftest.py may have hooks of a plugin that is not installed, or of another version of pytest."""
    usual_options = manager.parse_hookimpl_opts

    def options_of(plugin: object, name: str) -> Any:
        if (options := usual_options(plugin, name)) is None or not inspect.ismodule(plugin):
            return options
        if not (spec := getattr(getattr(manager.hook, name, None), "spec", None)):
            return {**options, "optionalhook": True}
        parameters = inspect.signature(getattr(plugin, name)).parameters.values()
        needed = {parameter.name for parameter in parameters if parameter.default is parameter.empty}
        return options if needed <= {*spec.argnames, "args", "kwargs"} else None

    manager.parse_hookimpl_opts = options_of  # type: ignore[method-assign]


def _known(args: list[str], parser: pytest.Parser) -> list[str]:
    """An unknown option takes the words after it along, as in `--cov shop` or `-n auto`."""
    unknown = {word for word in parser.parse_known_and_unknown_args(args)[1] if word.startswith("-")}
    kept, takes_value = [], False
    for word in args:
        if word not in unknown and (word.startswith("-") or not takes_value):
            kept.append(word)
        takes_value = word in unknown and "=" not in word
    return kept
