import pytest
from support import enclosure


@pytest.fixture(scope="session")
def namespaces():
    if not enclosure.is_available():
        pytest.skip("real hosts run only in namespaces of their own, and unshare cannot make them")


@pytest.fixture
def make_agent(namespaces, reviewer):
    agents = []

    def make(host, **options):
        agents.append(host(reviewer, **options))
        return agents[-1]

    yield make
    for agent in agents:
        agent.close()
