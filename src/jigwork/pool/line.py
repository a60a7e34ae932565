"""Calls straight from one worker to another, for those too frequent or too large to pass through Ray."""

import hmac
import os
import pickle
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, NamedTuple

from jigwork.pool.child import NODE_ADDRESS, read_message, write_message

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 30.0
_TOKEN_BYTES = 32


class Address(NamedTuple):
    """Nothing is unpickled until the caller has shown `token`, and the exchange `countersign`."""

    host: str
    port: int
    token: bytes
    countersign: bytes


class Exchange:
    """Answers `Line`s, each in a thread. It listens on the address of its Ray node, or else on loopback."""

    def __init__(self, answer: Callable[[Any], Any]) -> None:
        host, self._answer = os.environ.get(NODE_ADDRESS, LOOPBACK), answer
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._listener = socket.create_server((host, 0), family=family, backlog=1024)
        port = self._listener.getsockname()[1]
        self.address = Address(host, port, *(secrets.token_bytes(_TOKEN_BYTES) for _ in range(2)))
        self.lines: set[socket.socket] = set()
        threading.Thread(target=self._accept, name="jigwork exchange", daemon=True).start()

    def close(self) -> None:
        for each in (self._listener, *self.lines):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, line: socket.socket) -> None:
        with suppress(OSError, EOFError), line, _opened(line) as file:
            if not hmac.compare_digest(file.read(_TOKEN_BYTES), self.address.token):
                return
            line.sendall(self.address.countersign)
            line.settimeout(None)
            self.lines.add(line)
            try:
                while True:
                    _send(file, self._answer(pickle.loads(read_message(file))))
            finally:
                self.lines.discard(line)


class Line:
    """A connection to an `Exchange`. If that is gone or silent, it raises `OSError` and is of no more use."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._socket = socket.create_connection(address[:2], PATIENCE_SECONDS)
        self._file = _opened(self._socket)
        try:
            self._socket.sendall(address.token)
            if not hmac.compare_digest(self._file.read(_TOKEN_BYTES), address.countersign):
                raise ConnectionRefusedError("the token was not accepted")
        except OSError:
            self.close()
            raise

    def ask(self, request: Any) -> Any:
        _send(self._file, request)
        try:
            return pickle.loads(read_message(self._file))
        except EOFError:
            raise ConnectionResetError("the other end hung up") from None

    def close(self) -> None:
        self._socket.settimeout(0)  # or closing would wait to send what is left
        with suppress(OSError):
            self._file.close()
        self._socket.close()


def _opened(line: socket.socket) -> Any:
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    line.settimeout(PATIENCE_SECONDS)
    return line.makefile("rwb", 1 << 16)


def _send(file: IO[bytes], value: Any) -> None:
    write_message(file, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
