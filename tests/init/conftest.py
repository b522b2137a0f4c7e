import pytest

from invar_dev import TemporaryProject


class Project(TemporaryProject):
    def init(self, *arguments):
        """Run init, and check that a second run changes nothing."""
        ran = self.invar("init", *arguments)
        assert ran.exit_code == 0, ran
        before = self.snapshot()
        assert self.invar("init", *arguments).exit_code == 0
        assert self.snapshot() == before
        return ran

    def text(self, name):
        return (self.root / name).read_bytes().decode()

    def snapshot(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}


@pytest.fixture
def project():
    with Project() as made:
        yield made
