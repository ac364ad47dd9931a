"""Stands in for the payment service, with nothing but pyzmq and msgpack. It keeps no books, so repeats are harmless."""
import os

import msgpack
import zmq

socket = zmq.Context().socket(zmq.DEALER)
socket.connect(os.environ.get("SKALD_CONNECT", "tcp://127.0.0.1:7400"))

while True:
    socket.send(msgpack.packb({"op": "hello", "handlers": ["payment.charge"]}))
    while socket.poll(1000):  # After a silent second it says hello again, in case the orchestrator has restarted.
        command = msgpack.unpackb(socket.recv(), strict_map_key=False)
        if command.get("op") == "command":
            declined = command["input"]["card"] == "declined"
            outcome = {"status": "failed", "message": "the card was declined"} if declined else {"status": "ok"}
            socket.send(msgpack.packb({"op": "outcome", "token": command["token"], **outcome}))
