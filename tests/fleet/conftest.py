import pytest

from tests.fleet.site import Site
from tests.support.slurm import two_node_cluster


@pytest.fixture(scope="session")
def cluster():
    with two_node_cluster() as running:
        yield running


@pytest.fixture
def site(cluster, tmp_path):
    cluster.reset()
    return Site(cluster, tmp_path)
