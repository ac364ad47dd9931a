"""Answers `ok`, unless the command's input has a fault for its handler and the file MENDED does not exist yet.

usage: worker.py ENDPOINT MENDED
"""
import os
import sys

import msgpack
import zmq

HANDLERS = [f"{service}.{verb}" for service in ("flights", "hotels", "cars") for verb in ("hold", "release")]
HANDLERS += ["cards.charge", "flights.issue", "mail.hold"]

endpoint, mended = sys.argv[1:]
socket = zmq.Context().socket(zmq.DEALER)
socket.connect(endpoint)


def answer(command):
    if command["handler"] == "mail.hold":
        return {"status": "pending"}
    script = command["input"] if isinstance(command["input"], dict) else {}
    fault = script.get("faults", {}).get(command["handler"])
    if fault and not os.path.exists(mended):
        return {"status": fault[0], "message": fault[1]}
    return {"status": "ok", "output": script.get("output", {"ref": command["key"][-6:]})}


while True:
    socket.send(msgpack.packb({"op": "hello", "name": "travel-1", "handlers": HANDLERS, "capacity": 256}))
    while socket.poll(1000):
        command = msgpack.unpackb(socket.recv())
        if command.get("op") == "command":
            socket.send(msgpack.packb({"op": "outcome", "token": command["token"], **answer(command)}))
