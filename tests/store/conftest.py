from contextlib import closing

import pytest

from reconciler.store import Store


@pytest.fixture
def store(store_url):
    with closing(Store.open(store_url)) as opened:
        yield opened
