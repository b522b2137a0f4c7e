import re

import invar_runtime
from workspace import ROOT


def test_the_manual_names_everything_public():
    words = set(re.findall(r"\w+", (ROOT / "docs/contracts.md").read_text("utf-8")))
    assert set(invar_runtime.__all__) <= words
