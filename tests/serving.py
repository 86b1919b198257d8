"""A server in its own process, for tests and benchmarks."""

import json
import re
import subprocess
import sys
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import httpx

from advisor.server import accounts
from advisor.server.store import Store


class Served:
    def __init__(self, home, *options):
        self.home, self.options, self.port, self.tokens = home, options, 0, {}
        self.start()

    def start(self):
        command = [sys.executable, "-m", "advisor", "serve", self.home, "--port", self.port, *self.options]
        self.process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
        self.url, port = re.search(r"http://127.0.0.1:(\d+)", self.process.stdout.readline()).group(0, 1)
        if not self.port:
            self.port, self.tokens["operator"] = port, self.process.stdout.readline().split()[-1]
        httpx.get(f"{self.url}/api/health", timeout=60).raise_for_status()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def client(self, name):
        if name not in self.tokens:
            with closing(Store(self.home)) as store:
                self.tokens[name] = accounts.add(store, name, admin=False)["token"]
        headers = {"authorization": f"Bearer {self.tokens[name]}"}
        return httpx.Client(base_url=f"{self.url}/api/", headers=headers, timeout=120)


def send(client, spec, data, name="table.csv", to="runs"):
    content = data if isinstance(data, bytes | None) else data.to_csv(index=False).encode()
    files = {"spec": ("study.yaml", json.dumps(spec, indent=0))} | ({"data": (name, content)} if content else {})
    return client.post(to, files=files)


def until(ask, is_there):
    for _ in range(2400):
        if is_there(found := ask()):
            return found
        time.sleep(0.05)
    raise TimeoutError(found)


def ended(client, path, key="status"):
    return until(lambda: client.get(path).json(), lambda found: found[key] not in ("queued", "running"))


class Webhook(HTTPServer):
    """Stands in for a chat service, and keeps what it took."""

    def __init__(self):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(handler):
                content = json.loads(handler.rfile.read(int(handler.headers["content-length"])))
                self.taken += [content] * (self.status == 200)
                handler.send_response(self.status)
                handler.end_headers()

            def log_message(*_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.taken, self.status, self.url = [], 200, f"json://127.0.0.1:{self.server_port}/hook"
        Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
