"""Places an order and waits for its end, with nothing but pyzmq and msgpack."""
import os
import uuid

import msgpack
import zmq

socket = zmq.Context().socket(zmq.REQ)
socket.setsockopt(zmq.RCVTIMEO, 30_000)
socket.setsockopt(zmq.LINGER, 0)
socket.connect(os.environ.get("SKALD_CONNECT", "tcp://127.0.0.1:7400"))

basket = {"customer": "customer-1", "card": "good", "items": [{"sku": "mug", "count": 2}]}
socket.send(msgpack.packb({"op": "start", "saga": "order", "id": str(uuid.uuid4()), "input": basket, "wait": 20_000}))
reply = msgpack.unpackb(socket.recv())
if not reply["ok"]:
    raise SystemExit(reply["error"]["message"])
print(reply["state"], reply.get("output") or reply.get("cause") or reply.get("trouble"))
