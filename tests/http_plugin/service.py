"""An HTTP or HTTPS service on loopback that does as each path says, and records every request as a line of JSON.

usage: service.py FOLDER [CERTIFICATE [CLIENT_CA]]; it prints its port.
"""
import base64
import gzip
import hmac
import json
import os
import ssl
import sys
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

folder, *tls = sys.argv[1:]
lock = threading.Lock()
gatherings = {}
dropped = set()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = {"method": self.command, "target": self.path, "body": self.body.decode(), "peer": self.client_address[1],
                "headers": {name.lower(): " & ".join(self.headers.get_all(name)) for name in self.headers}}
        with lock, open(f"{folder}/requests", "a") as requests:
            print(json.dumps(seen), file=requests)
        name, *arguments = urllib.parse.urlsplit(self.path).path[1:].split("/")
        getattr(self, f"at_{name}", lambda *_: self.reply(200, self.body))(*arguments)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def reply(self, status, body=b"", headers=None):
        self.send_response(int(status))
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def at_status(self, status):
        self.reply(status, b"" if status in ("204", "304") else b'"why"', {"Location": "/elsewhere"})

    def at_say(self, status):
        self.reply(status, json.loads(self.body).encode())

    def at_tattle(self, status, *_):
        told = json.dumps([self.path, self.headers["Authorization"], self.headers["Authorization"][:19]])
        self.reply(status, told.replace("/", "\\/").encode())

    def at_gzip(self, size):
        self.reply(200, gzip.compress(b'"' + b"x" * (int(size) - 2) + b'"'), {"Content-Encoding": "gzip"})

    def at_cut(self, status):
        self.reply(status, b"12", {"Content-Length": 5, "Connection": "close"})

    def at_endless(self, part):
        self.wfile.write(b"HTTP/1.1 200 OK\r\n" + (b"\r\n" if part == "body" else b""))
        while True:
            self.wfile.write(b"Filler: " + b"x" * 1000 + b"\r\n")

    def at_silent(self, *interim):
        if interim:
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        self.rfile.read()

    def at_drop(self, status):
        """Hangs up on the first request under each key."""
        if self.headers["Idempotency-Key"] in dropped:
            return self.reply(status)
        dropped.add(self.headers["Idempotency-Key"])
        self.close_connection = True

    def at_gather(self, count):
        gatherings.setdefault(count, threading.Barrier(int(count))).wait()
        self.reply(200)

    def at_verify(self):
        """Checks the signature as a receiver of Standard Webhooks does."""
        key = base64.b64decode(os.environ["RECEIVER_SECRET"].removeprefix("whsec_"))
        timestamp = self.headers["webhook-timestamp"]
        signed = f"{self.headers['webhook-id']}.{timestamp}.".encode() + self.body
        expected = "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
        genuine = expected in self.headers["webhook-signature"].split(" ") and abs(time.time() - int(timestamp)) < 300
        self.reply(202 if genuine else 401)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, *arguments):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(*arguments)


server = Server(("127.0.0.1", 0), Handler)
if tls:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tls[0])
    if tls[1:]:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(tls[1])
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
