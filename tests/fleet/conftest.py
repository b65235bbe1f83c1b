import shutil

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


@pytest.fixture(scope="session")
def healthy_results(cluster, tmp_path_factory):
    cluster.reset()
    verdict = Site(cluster, tmp_path_factory.mktemp("healthy")).fleet("--nodelist=n[1-2]")
    assert verdict.exit_code == 0
    return verdict.out


@pytest.fixture
def tested_site(healthy_results, site):
    """A site whose two nodes have passed once."""
    shutil.copytree(healthy_results, site.folder / "results")
    return site
