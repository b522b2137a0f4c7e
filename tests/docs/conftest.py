import pytest

from invar_core import Kernel


class Page:
    """One Markdown file, and the tools called on it."""

    def __init__(self, root):
        self.path = root / "page.md"
        self.kernel = Kernel(root)

    def holding(self, text):
        self.path.write_bytes(text.encode())
        return self

    @property
    def text(self):
        return self.path.read_bytes().decode()

    def call(self, tool, **arguments):
        return self.kernel.call(f"invar_doc_{tool}", {"file": "page.md", **arguments})

    def listed(self, key):
        return [match[key] for match in self.call("find", pattern="*")["matches"]]


@pytest.fixture
def page(tmp_path):
    return Page(tmp_path)
