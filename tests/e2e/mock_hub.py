"""A stand-in for the Hugging Face hub on loopback, with large files on a second server."""

import hashlib
import json
import threading
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

MODEL = "owner/name"
Request = namedtuple("Request", "server method name headers")


def is_large(name):
    return name.endswith((".safetensors", ".gguf"))


def blob_hash(name, data):
    if is_large(name):
        return hashlib.sha256(data).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


class MockHub:
    def __init__(self):
        self.revisions = {}
        self.requests = []
        self.token = None  # If set, the model is gated.
        self.extra_headers = {}
        self.honours_range = True
        self.cuts = []  # The next transfers of large files end after these numbers of bytes.
        self.alter = lambda data: data  # Changes a large file on its way.
        self.failures = 0  # The next requests get HTTP 503.
        self.servers = {name: self.serve(name) for name in ("hub", "storage")}

    def serve(self, name):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.hub, server.name = self, name
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    def url(self, server="hub"):
        return f"http://127.0.0.1:{self.servers[server].server_port}"

    def close(self):
        for server in self.servers.values():
            server.shutdown()
            server.server_close()

    def publish(self, files):
        self.commit = hashlib.sha1(b"%d" % len(self.revisions)).hexdigest()
        self.revisions[self.commit] = files

    def downloads(self):
        """The requests that were answered with a file's bytes."""
        return [
            request
            for request in self.requests
            if request.method == "GET"
            and request.name
            and is_large(request.name) == (request.server == "storage")
        ]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, headers, body=b"", cut=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:cut])

    def do_GET(self):
        hub = self.server.hub
        lists = self.path.startswith("/api/models/")
        path = self.path.removeprefix("/api/models")[1:]
        model, _, rest = path.partition("/revision/" if lists else "/resolve/")
        revision, _, name = unquote(rest).partition("/")
        hub.requests.append(Request(self.server.name, self.command, name, self.headers))
        commit = hub.commit if revision == "main" else revision
        if hub.failures:
            hub.failures -= 1
            self.answer(503, {}, b"busy")
        elif self.server.name == "storage":
            data = hub.alter(hub.revisions[commit][name])
            self.send_data({}, data, hub.cuts.pop(0) if hub.cuts else None)
        elif model == "owner/renamed":
            self.answer(307, {"Location": self.path.replace(model, MODEL, 1)})
        elif model != MODEL:
            self.answer(401, {"X-Error-Code": "RepoNotFound"})
        elif hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            self.answer(401, {"X-Error-Code": "GatedRepo"})
        elif commit not in hub.revisions:
            self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        elif lists:
            siblings = [{"rfilename": name} for name in hub.revisions[commit]]
            info = {"id": MODEL, "sha": commit, "siblings": siblings}
            self.answer(200, {}, json.dumps(info).encode())
        elif name not in hub.revisions[commit]:
            self.answer(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        else:
            self.send_file(commit, name, hub.revisions[commit][name])

    do_HEAD = do_GET

    def send_file(self, commit, name, data):
        hub = self.server.hub
        etag = f'"{blob_hash(name, data)}"'
        if is_large(name):
            link = {"X-Repo-Commit": commit, "X-Linked-Etag": etag, "X-Linked-Size": len(data)}
            self.answer(302, {**link, "Location": hub.url("storage") + self.path}, b"Found")
        else:
            self.send_data({"X-Repo-Commit": commit, "ETag": etag, **hub.extra_headers}, data)

    def send_data(self, headers, data, cut=None):
        if self.headers["Range"] and self.server.hub.honours_range:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            extent = {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"}
            self.answer(206, {**headers, **extent}, data[start:], cut)
        else:
            self.answer(200, headers, data, cut)
