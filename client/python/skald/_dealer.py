"""A DEALER socket on the running event loop. Nothing else here knows ZeroMQ."""
import asyncio
import os
from collections.abc import Callable

import zmq

from ._errors import SkaldError

DEFAULT_ENDPOINT = "tcp://127.0.0.1:7400"
_FRAMES_PER_TURN = 64
_OPTIONS = {
    zmq.IMMEDIATE: 1,  # With no connection a send fails, rather than reaching some later orchestrator.
    zmq.LINGER: 0,
    zmq.SNDHWM: 128,
    zmq.TCP_KEEPALIVE: 1,
    zmq.TCP_KEEPALIVE_IDLE: 2,
    zmq.TCP_KEEPALIVE_INTVL: 1,
    zmq.TCP_KEEPALIVE_CNT: 3,
}


def chosen_endpoint(endpoint: str | None) -> str:
    return endpoint or os.environ.get("SKALD_CONNECT") or DEFAULT_ENDPOINT


class Dealer:
    def __init__(self, endpoint: str, on_frame: Callable[[bytes], None]) -> None:
        self._on_frame = on_frame
        self._loop = asyncio.get_running_loop()
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        for option, value in {**_OPTIONS, zmq.IPV6: int(endpoint.startswith("tcp://["))}.items():
            self._socket.set(option, value)
        try:
            self._socket.connect(endpoint)
        except zmq.ZMQError:
            self._socket.close()
            problem = f"{endpoint!r} is not an endpoint such as {DEFAULT_ENDPOINT} or ipc:///path"
            raise SkaldError("bad_request", problem) from None
        self._loop.add_reader(self._socket.fileno(), self._read)

    def send(self, frame: bytes) -> bool:
        self._loop.call_soon(self._read)  # The descriptor is edge-triggered, and a send can eat the edge.
        try:
            self._socket.send(frame, zmq.DONTWAIT)
        except zmq.Again:
            return False
        return True

    def close(self) -> None:
        if not self._socket.closed:
            self._loop.remove_reader(self._socket.fileno())
            self._socket.close()

    def _read(self) -> None:
        for _ in range(_FRAMES_PER_TURN):
            if self._socket.closed:
                return
            try:
                frame = self._socket.recv(zmq.DONTWAIT)
            except zmq.Again:
                return
            self._on_frame(frame)
        self._loop.call_soon(self._read)
