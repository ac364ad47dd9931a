"""One saga with four participants: orders in C++, stock in Node, shipping over HTTP and payment in Python."""
import json
import sqlite3
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import skald
from support import PATIENCE, SOURCE, cpp_worker, serving

ORDER = """
saga: order
steps:
  - {name: create, action: orders.create, compensation: orders.cancel}
  - name: reserve
    action: stock.reserve
    compensation: stock.release
    each: ${input.items}
    input: {order: "${steps.create.order}", sku: "${item.sku}", count: "${item.count}"}
  - name: ship
    action: shipping.book
    compensation: shipping.cancel
    input: {order: "${steps.create.order}"}
  - name: pay
    action: payment.charge
    pivot: true
    input: {order: "${steps.create.order}", card: "${input.card}", amount: "${steps.create.total}"}
  - {name: confirm, action: orders.confirm, input: {order: "${steps.create.order}"}}
output: {order: "${steps.create.order}", parcel: "${steps.ship.parcel}"}
"""
STOCK = """
PRAGMA journal_mode = WAL;
CREATE TABLE products (sku TEXT PRIMARY KEY, on_shelf INTEGER);
CREATE TABLE reservations (key TEXT PRIMARY KEY, order_id INTEGER, sku TEXT, count INTEGER);
INSERT INTO products VALUES ('mug', 100), ('samovar', 0);
"""
PARCEL = 2 ** 63 + 1


@contextmanager
def shipping_service(bookings):
    class Shipping(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/book":
                bookings.setdefault(self.headers["Idempotency-Key"], body["order"])
            else:
                bookings[body["action_key"]] = "cancelled"
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"parcel": PARCEL}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Shipping) as server, serving(server.serve_forever, server.shutdown):
        yield f"http://127.0.0.1:{server.server_port}"


@contextmanager
def payment_service(endpoint, database):
    database.execute("CREATE TABLE charges (order_id INTEGER, cents INTEGER)")
    worker = skald.Worker(endpoint)

    @worker.handler("payment.charge")
    @skald.Barrier(skald.sqlite(database)).guard
    def charge(command, sql):
        sql.execute("INSERT INTO charges VALUES (:order, :amount)", command.input)
        return skald.failed("the card was declined") if command.input["card"] == "declined" else skald.ok()

    with serving(worker.run, worker.stop):
        yield


def rows(file, query):
    with closing(sqlite3.connect(file)) as database:
        return sorted(database.execute(query))


def test_orders_complete_and_roll_back(programs, orchestrator, client, folder):
    with closing(sqlite3.connect(folder / "stock.db")) as stock:
        stock.executescript(STOCK)
    payments = sqlite3.connect(folder / "payment.db", check_same_thread=False)
    bookings = {}
    with shipping_service(bookings) as url, payment_service(orchestrator.endpoint, payments):
        handlers = {"shipping.book": "/book", "shipping.cancel": "/cancel"}
        (folder / "http.yaml").write_text(json.dumps({"services": {"shipping": {"url": url, "handlers": handlers}}}))
        programs.start(cpp_worker("http", f"config={folder}/http.yaml"), orchestrator.endpoint)
        programs.start(cpp_worker("orders", f"database={folder}/orders.db"), orchestrator.endpoint)
        programs.start(["node", SOURCE / "tests/node/stock.mjs", folder / "stock.db"], orchestrator.endpoint)
        client.define(ORDER)

        def order(card, *skus):
            basket = {"customer": "ada", "card": card, "items": [{"sku": sku, "count": 2} for sku in skus]}
            return [client.submit("order", basket, wait=PATIENCE) for _ in range(3)]

        orders = [order("good", "mug"), order("declined", "mug"), order("good", "mug", "samovar")]
        paid, declined, sold_out = ([future.result() for future in futures] for futures in orders)

    assert {(saga.state, saga.output["parcel"]) for saga in paid} == {("completed", PARCEL)}
    assert {(saga.state, saga.cause["step"]) for saga in declined} == {("compensated", "pay")}
    assert {(saga.state, saga.cause["step"]) for saga in sold_out} == {("compensated", "reserve")}

    sold = sorted(saga.output["order"] for saga in paid)
    assert rows(folder / "orders.db", "SELECT id FROM orders WHERE state = 'confirmed'") == [(id,) for id in sold]
    assert rows(folder / "orders.db", "SELECT count(*) FROM orders WHERE state = 'cancelled'") == [(6,)]
    assert rows(folder / "stock.db", "SELECT order_id FROM reservations") == [(id,) for id in sold]
    assert rows(folder / "stock.db", "SELECT * FROM products") == [("mug", 94), ("samovar", 0)]
    assert rows(folder / "payment.db", "SELECT * FROM charges") == [(id, 1598) for id in sold]
    assert sorted(bookings.values(), key=str) == [*sold, *["cancelled"] * 3]
