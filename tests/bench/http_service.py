"""Answers every POST after a delay, with as little work as it can. usage: http_service.py PORT MILLISECONDS"""
import asyncio
import re
import resource
import sys

RESPONSE = b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 13\r\n\r\n{"done":true}'
HEAD = re.compile(rb"Content-Length: (\d+)\r\n(?:.+\r\n)*\r\n")
port, delay = int(sys.argv[1]), int(sys.argv[2]) / 1000


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.received = transport, b""

    def data_received(self, data):
        self.received += data
        head = HEAD.search(self.received)
        if head and len(self.received) == head.end() + int(head[1]):
            self.received = b""
            loop.call_later(delay, self.transport.write, RESPONSE) if delay else self.transport.write(RESPONSE)


resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
loop = asyncio.new_event_loop()
loop.run_until_complete(loop.create_server(Connection, "127.0.0.1", port, backlog=2048))
print("ready", flush=True)
loop.run_forever()
