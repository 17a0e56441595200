import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import postgres
from support.proxy import Proxy


@pytest.fixture
def db(server):
    db = server.new_database()
    yield db
    db.drop()


@pytest.fixture
def inbox(db):
    with db.inbox() as inbox:
        yield inbox


@pytest.fixture
def client(user, db):
    """A user whose config names `db`."""
    user.connect(db)
    return user


@pytest.fixture
def proxy(db):
    with Proxy(db) as proxy:
        yield proxy


@pytest.fixture
def refusing_port():
    with postgres.reserve_port() as holder:
        yield holder.getsockname()[1]


@pytest.fixture
def silent_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture(scope="session")
def own_server(server):
    """A durable server that a test may stop, if it starts it again."""
    with postgres.Server(fsync="on") as running:
        yield running


@pytest.fixture
def own_db(own_server):
    """It is left behind, since a durable server is slow to remove a database."""
    yield own_server.new_database()
    own_server.sql("ALTER SYSTEM RESET ALL; SELECT pg_reload_conf()")


@pytest.fixture
def together():
    """Runs each function in a thread, all starting at once, and returns their results."""

    def run(*functions):
        start = threading.Barrier(len(functions))
        with ThreadPoolExecutor(len(functions)) as pool:
            futures = [pool.submit(lambda f: (start.wait(), f())[1], f) for f in functions]
            return [future.result() for future in futures]

    return run
