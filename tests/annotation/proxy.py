"""A loopback proxy in front of the test's Label Studio, which drops and delays as it is told."""

import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Proxy(ThreadingHTTPServer):
    def __init__(self, target, handler=None):
        super().__init__(("127.0.0.1", 0), handler or Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = httpx.Client(base_url=target, trust_env=False, timeout=120)
        self.faults, self.expired, self.largest_import = [], set(), float("inf")
        self.holding, self.release, self.delivered = (threading.Event() for _ in range(3))
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def fail(self, method, path, *faults):
        """The next requests whose path holds `path` meet these faults, one each. None lets one through."""
        self.faults += [(method, path, fault) for fault in faults]

    def close(self):
        self.release.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def passed_on(self):
        return {"Content-Type": "application/json"} | {
            name: self.headers[name] for name in ("Authorization", "Content-Type") if self.headers[name]
        }

    def relay(self):
        proxy, body = self.server, self.body()
        due = next((one for one in proxy.faults if one[0] == self.command and one[1] in self.path), None)
        fault = due and proxy.faults.pop(proxy.faults.index(due))[2]
        if fault == "expire token":
            proxy.expired.add(self.headers["Authorization"])
        if self.headers["Authorization"] in proxy.expired:
            return self.answer(401, b'{"detail": "Token is expired"}')
        if "/import" in self.path and len(body) > proxy.largest_import:
            return self.answer(413, b"<h1>413 Request Entity Too Large</h1>")
        if fault == "502 before":
            return self.answer(502, b"<h1>Bad Gateway</h1>")
        if fault == "hold request":
            proxy.holding.set()
            proxy.release.wait(120)
        reply = proxy.upstream.request(
            self.command, self.path, content=body, headers=self.passed_on(), follow_redirects=True
        )
        if fault == "hold request":
            proxy.delivered.set()
        if fault == "hold reply":
            proxy.holding.set()
            proxy.release.wait(120)
        if fault == "502 after":
            return self.answer(502, b"<h1>Bad Gateway</h1>")
        if fault == "drop reply":
            return self.connection.shutdown(socket.SHUT_RDWR)
        return self.answer(reply.status_code, reply.content, half=fault == "cut reply")

    def answer(self, status, content, half=False):
        with suppress(OSError):  # the client may have given up
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if half else content)

    def do_GET(self):
        self.relay()

    do_POST = do_PATCH = do_DELETE = do_GET
