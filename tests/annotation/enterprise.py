"""A stand-in for Label Studio Enterprise, which these tests do not have.

It is a loopback proxy in front of the real Community server. It differs from that as the SDK's source says
Enterprise does: an import is a job that ends later, and only a snapshot can be exported.
"""

import json
import re

from tests.annotation.proxy import Handler, Proxy


class Enterprise(Proxy):
    def __init__(self, target):
        super().__init__(target, _Handler)
        self.jobs = []
        self.import_error = None


class _Handler(Handler):
    def relay(self):
        server, path = self.server, self.path.split("?")[0].rstrip("/")
        if path.endswith("/export"):
            return self.answer(404, b"{}")
        if path.endswith("/import"):
            server.jobs.append({"path": path, "body": self.body(), "looks": 0})
            return self.reply({"import": len(server.jobs)})
        if number := re.search(r"/imports/(\d+)$", path):
            job = server.jobs[int(number[1]) - 1]
            job["looks"] += 1
            if job["looks"] < 3:
                return self.reply({"status": ("created", "in_progress")[job["looks"] - 1]})
            if server.import_error:
                return self.reply({"status": "failed", "error": server.import_error})
            if job["looks"] == 3:
                server.upstream.post(job["path"], content=job["body"], headers=self.passed_on())
            return self.reply({"status": "completed"})
        return super().relay()

    def reply(self, value):
        self.answer(200, json.dumps(value).encode())
