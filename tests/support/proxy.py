"""A relay on loopback between tundish and a test's server, which can fail as a network does."""

import contextlib
import select
import socket
import threading

from support.postgres import NO_SETTINGS, url_at
from tundish import Inbox


class Proxy:
    """Relays everything, until a client sends the bytes that one of the methods was given."""

    def __init__(self, database):
        self._server_port = database.server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = url_at(self.port, database=database.name)
        self.shown = url_at(self.port, database=database.name, login="tundish")
        self.has_failed = threading.Event()
        self._marker = self._fault = None
        self._ended = threading.Event()
        self._threads = []

    def __enter__(self):
        self._spawn(self._accept)
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._ended.set()
        for thread in self._threads:
            thread.join()
        self._listener.close()

    def inbox(self):
        return Inbox(self.url, config=NO_SETTINGS)

    def go_silent_at(self, marker):
        """The server never sees the statement, and neither end learns that the other is gone."""
        self._arm(marker, lambda server, data: self._ended.wait())

    def go_silent_after(self, marker):
        """The server gets the statement, but nothing takes its answer."""
        self._arm(marker, lambda server, data: (server.sendall(data), self._ended.wait()))

    def hang_up_at(self, marker):
        self._arm(marker, lambda server, data: None)

    def hang_up_after(self, marker):
        """The server carries out the statement, and its answer is lost."""
        self._arm(marker, lambda server, data: (server.sendall(data), server.recv(1)))

    def _arm(self, marker, fault):
        self._fault, self._marker = fault, marker

    def _spawn(self, work, *arguments):
        thread = threading.Thread(target=work, args=arguments, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _readable(self, *sockets):
        while not self._ended.is_set():
            yield from select.select(sockets, [], [], 0.02)[0]

    def _accept(self):
        for listener in self._readable(self._listener):
            self._spawn(self._relay, listener.accept()[0])

    def _relay(self, client):
        server = socket.create_connection(("127.0.0.1", self._server_port))
        with client, server, contextlib.suppress(ConnectionError):
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for sender in self._readable(client, server):
                if not (data := sender.recv(1 << 16)):
                    return
                if sender is client and self._marker and self._marker in data:
                    self.has_failed.set()
                    self._fault(server, data)
                    return
                (server if sender is client else client).sendall(data)
