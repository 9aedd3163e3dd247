"""A loopback proxy that counts the requests to an HTTP server, and passes them on unchanged."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.servers.server import LOOPBACK


@dataclass
class Proxy:
    url: str = ""
    requests: list[str] = field(default_factory=list)
    """The first line of each request so far."""


@contextmanager
def counting(target: str) -> Iterator[Proxy]:
    """Yield a proxy for the server at the URL `target`."""
    proxy = Proxy()

    class Relay(BaseHTTPRequestHandler):
        def relay(self) -> None:
            proxy.requests.append(self.requestline)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(HTTPConnection(urlsplit(target).netloc)) as server:
                # `Host` stays the proxy's, since the request's signature covers it.
                server.request(self.command, self.path, body, dict(self.headers))
                reply = server.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    if name.lower() != "transfer-encoding":
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.read())

        do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server((LOOPBACK, 0), Relay) as listener:
        proxy.url = f"http://{LOOPBACK}:{listener.server_port}"
        threading.Thread(target=listener.serve_forever).start()
        try:
            yield proxy
        finally:
            listener.shutdown()
