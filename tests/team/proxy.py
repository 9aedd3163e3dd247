"""Stands on loopback in front of the tests' S3 server, where a test can hold or lose a request."""

from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread
from urllib.parse import urlsplit

from tests.servers.server import LOOPBACK


@dataclass
class Reply:
    status: int
    headers: list
    body: bytes


REFUSAL = Reply(403, [("Content-Length", "0")], b"")
"""A failure that a client does not retry, so that no test waits for it to give up."""


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def is_conditional(self):
        return self.method == "PUT" and "if-none-match" in self.headers

    @property
    def is_commit(self):
        """Whether it creates an entry of a table's log."""
        return self.is_conditional and "/logs/" in self.path


class Proxy(ThreadingHTTPServer):
    """Replies with `answer(request)`, and hangs up if that is None."""

    request_queue_size = 64

    def __init__(self, s3):
        super().__init__((LOOPBACK, 0), _Handler)
        self.env = {**s3.env, "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{self.server_port}"}
        self.answer = self.forward
        self.errors = []
        self._target, self._turn = urlsplit(s3.env["AWS_ENDPOINT_URL"]).netloc, Lock()

    def forward(self, request):
        """The server's reply. Conditional puts take turns, since it is slow when they race."""
        turn = self._turn if request.is_conditional else nullcontext()
        with turn, closing(HTTPConnection(self._target, timeout=60)) as server:
            server.request(request.method, request.path, request.body, request.headers)
            reply = server.getresponse()
            status, headers, body = reply.status, reply.getheaders(), reply.read()
        if reply.chunked:
            headers = [each for each in headers if each[0].lower() != "transfer-encoding"]
            headers.append(("Content-Length", str(len(body))))
        return Reply(status, headers, body)

    def on_next(self, matches, answer):
        """Has `answer` deal with the next request that `matches`, and passes on all others."""

        def once(request):
            if not matches(request):
                return self.forward(request)
            self.answer = self.forward
            return answer(request)

        self.answer = once


@contextmanager
def running(s3):
    """A `Proxy`. A failure in one of its answers fails the test, and not just the request."""
    with Proxy(s3) as proxy:
        Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
    if proxy.errors:
        raise proxy.errors[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        try:
            reply = self.server.answer(Request(self.command, self.path, headers, body))
        except Exception as error:
            self.server.errors.append(error)
            reply = REFUSAL
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for header in reply.headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _serve
