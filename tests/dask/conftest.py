from contextlib import closing

import pytest

from clusters import Cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Two workers, which no test harms."""
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as started:
        for _ in range(2):
            started.add_worker(WHERE="worker")
        yield started


@pytest.fixture
def own_cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as started:
        yield started
