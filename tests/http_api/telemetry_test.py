"""Metrics and traces."""
import json
import queue
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from rig import ORDER, PATIENCE, SOURCE, TRACEPARENT, WAITER, Case, Server, Worker, eventually


def decline_an_order(server, headers=None):
    """Returns the commands. Every payload and message holds the word `secret`."""
    worker = Worker(server)
    server.post("/v1/sagas", {"saga": "order", "id": "o", "input": "secret", "meta": {"user": "secret"}}, headers)
    return [worker.answer("reserve", "error", message="secret"), worker.answer("reserve", "ok", output="secret"),
            worker.answer("pay", "failed", message="secret"), worker.answer("release", "ok"),
            worker.answer("announce", "ok")]


def spans_in(export):
    return export["resourceSpans"][0]["scopeSpans"][0]["spans"]


class Collector(HTTPServer):
    """It answers with these statuses, and then with 200."""

    def __init__(self, test, *statuses):
        super().__init__(("127.0.0.1", 0), Collecting)
        self.statuses, self.posts = list(statuses), queue.Queue()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        test.addCleanup(self.server_close)
        test.addCleanup(self.shutdown)


class Collecting(BaseHTTPRequestHandler):
    def do_POST(self):
        export = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.put((self.path, self.headers["Content-Type"], export))
        self.send_response_only(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")


class Metrics(Case):
    def test_they_count_what_happened_and_agree_with_the_alerts_and_the_manual(self):
        server = Server(self, "--breaker", "pay=5/1s").define(ORDER, WAITER)
        decline_an_order(server)
        server.define("""{saga: odd, steps: [{name: a, action: 'x"\\y', read_only: true}]}""")
        server.post("/v1/sagas", {"saga": "odd"})
        for series, value in {
            'skald_sagas{saga="odd",state="running"}': 1,
            'skald_sagas_finished_total{saga="order",state="compensated"}': 1,
            'skald_attempts_total{handler="reserve",result="error"}': 1,
            'skald_retries_total{handler="reserve"}': 1,
            'skald_step_duration_seconds_bucket{handler="reserve",le="+Inf"}': 2,
            'skald_step_duration_seconds_bucket{handler="reserve",le="60"}': 2,
            r'skald_commands_queued{handler="x\"\\y"}': 1,
            'skald_breaker_open{handler="pay"}': 0,
            'skald_http_responses_total{code="201"}': 2,
        }.items():
            self.assertEqual(server.metric(series), value, series)
        eventually(lambda: 0 < server.metric("skald_oldest_saga_age_seconds") < PATIENCE)

        text = server.get("/metrics")
        subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
        served = set(re.findall(r"# TYPE (\w+)", text))
        rules = (SOURCE / "orchestrator/api/telemetry/alerts.yaml").read_text()
        self.assertEqual(set(re.findall(r"\b(skald_\w+?)(?:_bucket)?\b", rules)) - served, {"skald_namespace"})
        manual = (SOURCE / "docs/monitoring.md").read_text()
        for name in *served, *re.findall(r"alert: (\w+)", rules):
            self.assertIn(f"`{name}`", manual)


class Traces(Case):
    def test_traceparent_reaches_every_handler_and_roots_the_spans(self):
        server = Server(self).define(ORDER)
        for command in decline_an_order(server, {"traceparent": TRACEPARENT, "tracestate": "a=b"}):
            self.assertEqual(command["meta"], {"user": "secret", "traceparent": TRACEPARENT, "tracestate": "a=b"})

        export = server.get("/v1/sagas/o/trace")
        self.assertNotIn("secret", json.dumps(export))
        root, *calls = spans = spans_in(export)
        self.assertEqual([(span["name"], span.get("status", {}).get("message")) for span in spans], [
            ("saga order", "failed"), ("reserve", None), ("pay", "failed"),
            ("compensate reserve", None), ("notify", None)])
        self.assertEqual([event["name"] for event in calls[0]["events"]], ["ready", "error", "ok"])
        self.assertEqual(f"00-{root['traceId']}-{root['parentSpanId']}-01", TRACEPARENT)
        for call in calls:
            self.assertEqual((call["traceId"], call["parentSpanId"]), (root["traceId"], root["spanId"]))
        self.assertEqual(len({span["spanId"] for span in spans}), len(spans))
        for span in spans:
            self.assertRegex(span["spanId"], "^[0-9a-f]{16}$")
            times = [root["startTimeUnixNano"], span["startTimeUnixNano"], span["endTimeUnixNano"]]
            self.assertEqual(times, sorted(times, key=int))

    def test_a_malformed_traceparent_is_ignored_and_the_bodys_own_wins(self):
        server = Server(self).define(WAITER)
        server.post("/v1/sagas", {"saga": "waiter", "id": "a"}, {"traceparent": "nonsense"})
        self.assertNotIn("meta", server.get("/v1/sagas/a"))
        server.post("/v1/sagas", {"saga": "waiter", "id": "b", "meta": {"traceparent": "x"}},
                    {"traceparent": TRACEPARENT})
        self.assertEqual(server.get("/v1/sagas/b")["meta"], {"traceparent": "x"})

    def finish(self, server, id, headers=None):
        server.post("/v1/sagas", {"saga": "waiter", "id": id}, headers)
        server.post(f"/v1/sagas/{id}/signals/go")

    def test_sampled_sagas_are_exported_and_a_passing_failure_is_tried_again(self):
        collector = Collector(self, 503)
        server = Server(self, "--otlp", collector.url).define(WAITER)
        self.finish(server, "unsampled", {"traceparent": TRACEPARENT[:-1] + "0"})
        self.finish(server, "plain")
        expected = ("/v1/traces", "application/json", server.get("/v1/sagas/plain/trace"))
        self.assertEqual([collector.posts.get(timeout=PATIENCE) for _ in range(2)], [expected, expected])
        eventually(lambda: server.metric("skald_traces_exported_total") == 1)

    def test_a_collector_that_hangs_costs_spans_and_holds_up_no_saga(self):
        silent = self.enterContext(HTTPServer(("127.0.0.1", 0), Collecting))
        server = Server(self, "--otlp", f"http://127.0.0.1:{silent.server_port}")
        server.define("{saga: brief, steps: [{name: a, sleep: 1ms, when: '${false}'}]}")
        for _ in range(3):
            server.post("/v1/batch", json.dumps([{"op": "start", "saga": "brief"}] * 4000))
        self.assertEqual(server.metric('skald_sagas_finished_total{saga="brief",state="completed"}'), 12000)
        self.assertGreaterEqual(server.metric("skald_traces_dropped_total"), 1900)
