import pytest

from tests.support import wine


@pytest.fixture(scope="package")
def wine_server():
    with wine.server():
        yield
