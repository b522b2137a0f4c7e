import re

import invar_runtime
from workspace import ROOT


def test_the_manual_names_everything_public():
    pages = [(ROOT / "docs" / name).read_text("utf-8") for name in ("contracts.md", "laws.md")]
    words = set(re.findall(r"\w+", " ".join(pages)))
    assert set(invar_runtime.__all__) <= words
