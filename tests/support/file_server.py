"""A loopback server that stands in for Zenodo, GitHub and Google Drive, and misbehaves on request."""

import hashlib
import socket
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import requests

from asc_keras.data import retries

DRIVE_PAGES = {
    "quota": '<p class="uc-error-subcaption">Too many users have viewed or downloaded this file.</p>',
    "private": "<title>Google Drive: Sign-in</title>",
    "deleted": '<p class="uc-error-subcaption">Sorry, the file you have requested does not exist.</p>',
    "page": "<h1>Back soon</h1>",
}


class FileServer(ThreadingHTTPServer):
    """Serves `files` by name. Each request for a name takes the next of `faults[name]`, if any is left."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.faults, self.requests = {}, defaultdict(list), []
        self.retry_after = "0"
        self.stalled, self.released = threading.Event(), threading.Event()

    def asked(self):
        return [name for name, _ in self.requests]


def drive_id(name):
    return hashlib.sha256(name.encode()).hexdigest()[:33]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        query = parse_qs(url.query)
        name = url.path.rpartition("/")[2]
        if name in ("uc", "open", "download"):
            name = next((file for file in server.files if drive_id(file) == query["id"][0]), "")
            if name.endswith(".pkl") and "confirm" not in query:
                return self.send(200, _confirmation(name), {"Content-Type": "text/html"})
        server.requests.append((name, dict(self.headers)))
        fault = server.faults[name].pop(0) if server.faults[name] else None
        if isinstance(fault, int):
            return self.send(fault, b"no", {"Content-Type": "text/html", "Retry-After": server.retry_after})
        if fault in DRIVE_PAGES:
            return self.send(200, DRIVE_PAGES[fault].encode(), {"Content-Type": "text/html"})
        if name == "embeddedfolderview":
            return self.send(200, _listing(server.files), {"Content-Type": "text/html"})
        if name not in server.files:
            return self.send(404, b"no", {"Content-Type": "text/html"})
        return self.send_file(name, fault)

    def send_file(self, name, fault):
        body, status = self.server.files[name], 200
        headers = {"Content-Type": "application/octet-stream"}
        headers["Content-Disposition"] = f'attachment; filename="{name}"'
        if fault == "corrupt":
            body = body[::-1]
        if "Range" in self.headers and fault != "ignore range":
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            if start >= len(body):
                return self.send(416, b"", {})
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            body, status = body[start:], 206
        self.send(status, body, headers, cut=fault in ("cut", "stall"))
        if fault == "stall":
            self.server.stalled.set()
            self.server.released.wait(30)
            with suppress(OSError):
                self.wfile.write(body[len(body) // 2 :])
        return None

    def send(self, status, body, headers, cut=False):
        self.send_response(status)
        for key, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(key, value)
        with suppress(OSError):
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if cut else body)


def _listing(files):
    entry = '<a href="https://drive.google.com/file/d/{}/view?usp=drive_web">\n<div class="t">{}</div></a>'
    return ("<title>store</title>" + "".join(entry.format(drive_id(name), name) for name in files)).encode()


def _confirmation(name):
    """Drive's page for a file too large to scan for viruses."""
    fields = {"id": drive_id(name), "confirm": "t"}
    inputs = "".join(f'<input type="hidden" name="{key}" value="{value}">' for key, value in fields.items())
    return f'<form id="download-form" action="https://drive.usercontent.google.com/download">{inputs}</form>'.encode()


@contextmanager
def serving(cache):
    """Send every request to a new `FileServer`; no other host can be looked up, and pauses are short."""
    server = FileServer()
    send, look_up = requests.adapters.HTTPAdapter.send, socket.getaddrinfo

    def send_to_loopback(adapter, request, **options):
        url, local = urlsplit(request.url), request.copy()
        local.url = url._replace(scheme="http", netloc=f"127.0.0.1:{server.server_port}").geturl()
        response = send(adapter, local, **options | {"proxies": {}})
        response.url = request.url
        return response

    def loopback_only(host, *args, **options):
        assert host == "127.0.0.1", f"a test tried to reach {host}"
        return look_up(host, *args, **options)

    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(requests.adapters.HTTPAdapter, "send", send_to_loopback)
        patch.setattr(socket, "getaddrinfo", loopback_only)
        patch.setattr(retries, "PAUSES", (0.001, 0.002, 0.004))
        patch.setenv("ASC_KERAS_CACHE", str(cache))
        try:
            yield server
        finally:
            server.released.set()
            join_downloads()  # while requests still go to the loopback
            server.shutdown()
            server.server_close()


def join_downloads():
    for thread in threading.enumerate():
        if thread.name == "asc_keras-download":
            thread.join()
