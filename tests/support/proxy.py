"""A relay on loopback between tundish and a test's server, which can fail as a network does."""

import contextlib
import math
import select
import socket
import threading
import time

from support.postgres import NO_SETTINGS, url_at
from tundish import Inbox


class Proxy:
    """Relays everything, until a client sends the bytes that one of the methods was given.

    `latency` is added to each round trip, and answers flow at `bits_per_second`. With `tls`, an
    SSLContext, the proxy ends the client's TLS, and sends records as large as they can be.
    """

    def __init__(self, database, latency=0, bits_per_second=math.inf, tls=None):
        self.trips = []  # for each that a client began after its login, the SQL that it carried
        self.bytes_answered = 0
        self._latency, self._bits_per_second, self._tls = latency, bits_per_second, tls
        self._server_port = database.server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = url_at(self.port, database=database.name)
        self.shown = url_at(self.port, database=database.name, login="tundish")
        self.has_failed = threading.Event()
        self.hides_hang_ups = False  # The client does not learn that the server has hung up.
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

    def inbox(self, **options):
        return Inbox(self.url, config=NO_SETTINGS, **options)

    def trips_of(self, action):
        """The trips of an action, but for a lone ROLLBACK, whose answer no client waits for."""
        before = len(self.trips)
        action()
        return [trip for trip in self.trips[before:] if trip != ["ROLLBACK"]]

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
        for end in client, server:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls:
            client.recv(8)  # May we speak TLS?
            client.sendall(b"S")
            client = self._tls.wrap_socket(client, server_side=True)
        transcript, is_answered = _Transcript(self.trips), True
        with client, server, contextlib.suppress(OSError):
            for sender in self._readable(client, server):
                if not (data := sender.recv(1 << 16)):
                    if sender is server and self.hides_hang_ups:
                        self._ended.wait()
                    return
                if sender is server:
                    delay = 0 if is_answered else self._latency
                    time.sleep(delay + 8 * len(data) / self._bits_per_second)
                    self.bytes_answered += len(data)
                    is_answered = True
                    client.sendall(data + (_the_rest(server) if self._tls else b""))
                    continue
                transcript.add(data)
                if self._marker and self._marker in data:
                    self.has_failed.set()
                    self._fault(server, data)
                    return
                is_answered = False
                server.sendall(data)


def _the_rest(sender):
    rest = b""
    while select.select([sender], [], [], 0.02)[0] and (data := sender.recv(1 << 16)):
        rest += data
    return rest


class _Transcript:
    """Reads a client's side of PostgreSQL's protocol, in which a Sync ends each round trip."""

    def __init__(self, trips):
        self._trips, self._trip = trips, []
        self._unread = bytearray()
        self._statements = {}

    def add(self, data):
        self._unread += data
        while len(self._unread) >= 5:
            start = 1 if self._unread[0] else 0  # The first messages have no letter.
            end = start + int.from_bytes(self._unread[start : start + 4], "big")
            if len(self._unread) < end:
                return
            letter, fields = self._unread[:start], bytes(self._unread[5:end]).split(b"\0", 2)
            del self._unread[:end]
            if letter == b"P":
                self._statements[fields[0]] = " ".join(fields[1].decode().split())
            elif letter == b"B":
                self._trip.append(self._statements[fields[1]])
            elif letter == b"S":
                self._trips.append(self._trip)
                self._trip = []
