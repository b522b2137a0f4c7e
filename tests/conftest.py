import pytest

from projects import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)
