import pytest

from tests.server.integrations.nodes.wire import Wire


@pytest.fixture
def wire(flat):
    return Wire(flat)
