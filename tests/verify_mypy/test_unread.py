"""Code that mypy passes over is named, and keeps its file from being held."""

import pytest
from mypy.options import Options

from invar_verify_mypy.unread import unread_code

BODY = "return 'rows: ' + 1"
TYPED = f"def f(n: int) -> str: {BODY}"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (f"def f(n): {BODY}", "f, for lack of annotations"),
        (f"class A:\n async def f(self): {BODY}", "A.f, for lack of annotations"),
        (f"def g() -> None:\n for _ in ():\n  def f(n): {BODY}", "g.f, for lack"),
        (f"try: pass\nexcept OSError:\n def f(n): {BODY}", "f, for lack"),
        (f"import typing\n@typing.no_type_check\n{TYPED}", "f, because of @no_type_check"),
        (f"from typing import no_type_check as off\n@off\n{TYPED}", "f, because of @no_type_check"),
        (f"import sys\nassert sys.platform == 'win32'\n{TYPED}", "everything from line 3"),
        (f"import sys\nif sys.platform != 'win32':\n raise ImportError\n{TYPED}", "everything from line 4"),
        (f"import sys\nif sys.version_info < (3, 0):\n {TYPED}", "f, which it takes for unreachable"),
        (f"if not TYPE_CHECKING:\n class A:\n  {TYPED}", "A.f, which it takes for unreachable"),
        (f"def f() -> str:\n assert sys.platform == 'win32'\n {BODY}", "f, which it takes for unreachable"),
        ("".join(f"def f{n}(n): {BODY}\n" for n in range(7)), "f4 and 2 more"),
        (f"def f() -> str:\n if sys.platform == 'win32':\n  g()\n  {BODY}\n return ''", "part of f, which it takes"),
        (f"def f() -> str:\n g()\n if sys.version_info >= (3, 0):\n  return ''\n {BODY}", "part of f, which"),
        ("def f() -> int:\n if sys.platform == 'win32':\n  raise OSError\n return 1", ""),
        ("def f() -> Iterator[int]:\n return\n yield", ""),
        ("if TYPE_CHECKING:\n from a import B\nelse:\n B = object", ""),
        (TYPED, ""),
        (f"def f(n, *rest: int): {BODY}", ""),
        (f"def f(n):\n # type: (int) -> str\n {BODY}", ""),
        ("def f(n):\n 'Nothing to read.'\n ...", ""),
        (f"if (ready := lambda: 1)():\n {TYPED}\nraise SystemExit", ""),
    ],
)
def test_unread_code_is_named(source, words):
    options = Options()
    options.platform = "linux"
    unread = unread_code(source.encode(), options)
    assert words in unread and bool(unread) == bool(words)
