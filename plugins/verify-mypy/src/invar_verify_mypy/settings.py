"""mypy's options: the project's own, or our defaults."""

import codecs
import io
import os
import re
from contextlib import redirect_stderr
from pathlib import Path

from mypy.config_parser import parse_mypy_comments
from mypy.fscache import FileSystemCache
from mypy.modulefinder import matches_exclude, matches_gitignore
from mypy.options import Options
from mypy.util import get_mypy_comments

_SET_ONCE_PARSED = "MYPY_CONFIG_FILE_DIR"
_BESIDE_THE_PRODUCT = {"doc", "docs", "example", "examples", "bench", "benchmarks", "setup.py", "noxfile.py"}
_IGNORED_FROM_THE_TOP = re.compile(r"(?:[ \t]*(?:#.*)?\n)*?[ \t]*#\s*type:\s*ignore\b")


class UnusableSettings(Exception):
    """The text says what is wrong with the project's mypy settings."""


class Settings:
    """`complaints` are mypy's warnings about settings that it could still use.

    `by_file` has the options in force for each file that `why_left_out` did not leave out.
    """

    def __init__(self, config: str | None) -> None:
        self.config = config
        self.complaints = ""
        self.by_file: dict[str, Options] = {}
        self._targets: set[str] = set()
        self._files = FileSystemCache()
        self.options = options = self._read(config) if config else _defaults()
        options.output = "json"
        options.show_absolute_path = options.show_error_context = options.hide_error_codes = False
        options.many_errors_threshold = -1
        options.report_dirs = {}
        options.num_workers = 0
        # Loading many small files is faster than opening the shards of the SQLite cache.
        options.incremental, options.sqlite_cache = True, False

    def asks_for(self, path: str) -> bool:
        """Settings that list no files are run as `mypy src` or the like, so they are taken to mean the product."""
        return bool(self.config) and (bool(self._targets) or path.partition("/")[0] not in _BESIDE_THE_PRODUCT)

    def why_left_out(self, path: str, module: str) -> str:
        """Why the user's own run of mypy would report nothing for this file, or ""."""
        if Path(f"{path}i").is_file():
            return f"mypy reads the stub {path}i in its place"
        if self._targets and os.path.realpath(path) not in self._targets:
            return f"it is not among the files that {self.config} gives to mypy"
        if not self._targets and any(map(self._is_excluded, [path, *map(str, Path(path).parents[:-1])])):
            return f"{self.config} excludes it"
        options = self.options.clone_for_module(module) if self.config else self.options
        text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
        inline, _ = parse_mypy_comments(get_mypy_comments(text), options)
        self.by_file[path] = options.apply_changes(inline) if inline else options
        if inline.get("ignore_errors") or _IGNORED_FROM_THE_TOP.match(text):
            return "a comment in it turns mypy off"
        return f"{self.config} ignores its errors" if inline.get("ignore_errors", options.ignore_errors) else ""

    def _is_excluded(self, path: str) -> bool:
        return matches_exclude(path, self.options.exclude, self._files, False) or (
            self.options.exclude_gitignore and matches_gitignore(path, self._files, False)
        )

    def _read(self, config: str) -> Options:
        from mypy.main import process_options

        said = io.StringIO()
        os.environ.pop(_SET_ONCE_PARSED, None)
        try:
            with redirect_stderr(said):
                targets, options = process_options(["--config-file", config], said, said, require_targets=False)
                matches_exclude(config, options.exclude, self._files, False)  # exits if a pattern is invalid
        except (SystemExit, UnicodeDecodeError) as error:
            raise UnusableSettings(_refusal(config, said.getvalue() or str(error))) from None
        if _SET_ONCE_PARSED not in os.environ:  # mypy would go on with its defaults
            raise UnusableSettings(_refusal(config, said.getvalue()))
        self.complaints = said.getvalue().strip()
        self._targets = {os.path.realpath(target.path) for target in targets if target.path}
        return options


def _defaults() -> Options:
    options = Options()
    options.disallow_untyped_defs = True  # reported for core and shell only
    options.disable_error_code = ["import-untyped"]
    return options


def _refusal(config: str, said: str) -> str:
    if Path(config).read_bytes().startswith(codecs.BOM_UTF8):
        return f"mypy cannot read {config}, which starts with a byte order mark. Save it as plain UTF-8"
    return f"mypy cannot use {config}: {' '.join(said.split())[-500:]}. Correct it"
