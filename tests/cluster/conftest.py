from contextlib import closing

import pytest

from tests.support.cluster import TEMPORAL, Cluster


@pytest.fixture
def unstarted(box):
    if not TEMPORAL:
        pytest.skip("Temporal's CLI is missing: install it or micromamba, then run scripts/test")
    with closing(Cluster(box)) as cluster:
        yield cluster


@pytest.fixture
def cluster(unstarted):
    unstarted.server.start()
    return unstarted
