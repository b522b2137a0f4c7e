import pytest

from sample_reports import STATS


@pytest.fixture
def root(sandbox, monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    return sandbox.write({"pyproject.toml": "", "src/stats.py": STATS}).root
