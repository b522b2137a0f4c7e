"""The definitions of one file, without a look at any other."""

import ast
from pathlib import Path

from invar_core import OperationError
from invar_python.settings import GuardSettings
from invar_python.static.facts import MAX_FILE_BYTES, MAX_NESTING, Surroundings
from invar_python.static.files.discovery import read_source
from invar_python.static.files.parsing import syntax_problem, text_of, undisturbed
from invar_python.static.syntax.module import Module
from invar_python.static.syntax.outline import definitions_of
from invar_python.static.syntax.symbols import Symbol, symbol_from
from invar_python.static.syntax.trails import Trails


def read_symbols(file: Path, path: str) -> list[Symbol]:
    """A file's functions and classes, in order. `path` is its name in the result. Raises `OperationError`."""
    try:
        data = read_source(str(file))
        if len(data) > MAX_FILE_BYTES:
            problem = f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB. Split it"
        else:
            with undisturbed():
                tree = ast.parse(data, path)
                module = Module(path, text_of(data), tree, GuardSettings(), Surroundings(module="", links={}))
                return [symbol_from(path, row) for row in definitions_of(module, Trails(module._index))]
    except OSError as error:
        problem = f"{path} cannot be read: {error.strerror}. Give a Python file"
    except (SyntaxError, ValueError) as error:
        problem = syntax_problem(path, error).replace("run the guard again", "try again")
    except (RecursionError, MemoryError):
        problem = f"{path} is nested past the limit of {MAX_NESTING} levels. Split it"
    raise OperationError(f"{problem}.", code="unreadable_file")
