"""A real orchestrator, a worker that a test answers for, and a client that holds every exchange to the OpenAPI file."""
import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
import unittest
from collections import namedtuple
from pathlib import Path

import jsonschema
import msgpack
import websocket
import zmq

PATIENCE = 30
SOURCE = Path(__file__).resolve().parents[2]
OPENAPI = json.loads((SOURCE / "orchestrator/api/http/openapi.json").read_text())
TRACEPARENT = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"

WAITER = "saga: waiter\nsteps: [{name: hold, signal: go}]\n"
ORDER = """
saga: order
notify: announce
steps:
  - {name: reserve, action: reserve, compensation: release, retry: {backoff: 1ms}}
  - {name: pay, action: pay, pivot: true}
"""

Reply = namedtuple("Reply", "status headers body")


def eventually(condition):
    give_up = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < give_up, "it never came to pass"
        time.sleep(0.01)
    return result


def resolved(node):
    while "$ref" in node:
        _, section, name = node["$ref"].rsplit("/", 2)
        node = OPENAPI["components"][section][name]
    return node


def closed(schema):
    """With references written out, and with no field allowed that it does not describe."""
    schema = dict(resolved(schema))
    for part in map(closed, schema.pop("allOf", [])):
        schema["properties"] = {**schema.get("properties", {}), **part["properties"]}
        schema["required"] = schema.get("required", []) + part["required"]
    if "properties" in schema:
        schema["properties"] = {name: closed(field) for name, field in schema["properties"].items()}
        schema.setdefault("additionalProperties", False)
    if "items" in schema:
        schema["items"] = closed(schema["items"])
    return schema


def check_against(schema, value):
    jsonschema.Draft202012Validator(closed(schema)).validate(value)


def check_exchange(method, target, sent, reply):
    """Returns the operation's id, if there is one and it succeeded."""
    path = target.partition("?")[0]
    operations = [methods.get(method.lower()) for template, methods in OPENAPI["paths"].items()
                  if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path)]
    if not any(operations):
        return None
    operation = operations[0]
    described = operation["responses"].get(str(reply.status), operation["responses"]["default"])
    assert described is not operation["responses"]["default"] or str(reply.status) in resolved(described)["description"]
    check_against(resolved(described)["content"][reply.headers.get_content_type()]["schema"], reply.body)
    if reply.status >= 300:
        return None
    if isinstance(sent, (dict, list)):
        check_against(operation["requestBody"]["content"]["application/json"]["schema"], sent)
    return operation["operationId"]


class Server:
    def __init__(self, test, *flags, environment=None, serving=True):
        self.test = test
        self.folder = Path(test.enterContext(tempfile.TemporaryDirectory()))
        self.endpoint = f"ipc://{self.folder}/skald.sock"
        self.headers = {}
        self.succeeded = set()
        command = [os.environ["ORCHESTRATOR"], "--listen", self.endpoint, "--data", self.folder / "data",
                   *(() if "--http" in flags else ("--http", "0")), *flags]
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen(command, stderr=log, env={**os.environ, **(environment or {})})
        test.addCleanup(self.stop)
        if serving:
            self.port = int(eventually(lambda: re.search(r"http://127.0.0.1:(\d+);", self.log()))[1])

    def log(self):
        return (self.folder / "log").read_text()

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            self.test.assertEqual(self.process.wait(PATIENCE), 0, self.log())

    def ask(self, method, target, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            sent = json.dumps(body) if isinstance(body, (dict, list)) else body
            connection.request(method, target, sent, {**self.headers, **(headers or {})})
            reply = reply_of(connection.getresponse())
        finally:
            connection.close()
        self.succeeded.add(check_exchange(method, target, body, reply))
        return reply

    def get(self, target):
        return self.expect_success(self.ask("GET", target))

    def post(self, target, body=None, headers=None):
        return self.expect_success(self.ask("POST", target, body, headers))

    def expect_success(self, reply):
        self.test.assertLess(reply.status, 300, reply.body)
        return reply.body

    def define(self, *sources):
        for source in sources:
            self.post("/v1/definitions", {"source": source})
        return self

    def metric(self, series):
        found = re.search(rf"^{re.escape(series)} (\S+)$", self.get("/metrics"), re.MULTILINE)
        return found and float(found[1])

    def send(self, text):
        """On a new connection, which is returned."""
        connection = self.test.enterContext(socket.create_connection(("127.0.0.1", self.port), PATIENCE))
        connection.sendall(text.encode())
        return connection

    def watch(self, query="", **options):
        feed = websocket.WebSocket(skip_utf8_validation=True)
        self.test.addCleanup(feed.shutdown)
        feed.connect(f"ws://127.0.0.1:{self.port}/v1/changes{query}", timeout=PATIENCE, socket=self.send(""), **options)
        return feed


def reply_of(response):
    body = response.read().decode()
    is_json = body and response.headers.get_content_type() == "application/json"
    return Reply(response.status, response.headers, json.loads(body) if is_json else body)


def receive(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return reply_of(response)


def frames_until_closed(feed):
    """The changes, and the code with which the server closed."""
    changes = []
    while True:
        frame = feed.recv_frame()
        if frame.opcode == websocket.ABNF.OPCODE_CLOSE:
            return changes, int.from_bytes(frame.data[:2], "big")
        changes.append(json.loads(frame.data))


class Worker:
    """A connection that offers the handlers of ORDER."""

    def __init__(self, server):
        self.server = server
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        server.test.addCleanup(self.socket.close, 0)
        self.socket.rcvtimeo = PATIENCE * 1000
        self.socket.connect(server.endpoint)
        self.socket.send(msgpack.packb(
            {"op": "hello", "name": "test", "capacity": 100, "handlers": ["reserve", "release", "pay", "announce"]}))

    def take(self, handler):
        while (message := msgpack.unpackb(self.socket.recv())).get("op") != "command":
            pass
        self.server.test.assertEqual(message["handler"], handler)
        return message

    def answer(self, handler, status, **fields):
        command = self.take(handler)
        self.socket.send(msgpack.packb({"op": "outcome", "token": command["token"], "status": status, **fields}))
        return command


class Case(unittest.TestCase):
    def assert_refused(self, reply, status, code, words=""):
        self.assertEqual((reply.status, reply.body["error"]["code"]), (status, code), reply.body)
        self.assertIn(words, reply.body["error"]["message"])
