"""Tiny wheels, and a PEP 503 index on the loopback interface that serves them."""

import base64
import hashlib
import io
import re
import threading
import zipfile
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

STANDIN = Path(__file__).with_name("standin_torch")


def commit_of(version):
    return hashlib.sha1(version.partition("+")[0].encode()).hexdigest()


def torch_files(version, cuda=None):
    files = {
        f"torch/{path.relative_to(STANDIN)}": path.read_text() for path in STANDIN.rglob("*.py")
    }
    facts = {"__version__": version, "cuda": cuda, "git_version": commit_of(version)}
    return files | {"torch/version.py": "".join(f"{k} = {v!r}\n" for k, v in facts.items())}


def wheel(name, version, files, requires=(), tag="py3-none-any"):
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = files | {
        f"{stem}.dist-info/METADATA": metadata + "".join(f"Requires-Dist: {r}\n" for r in requires),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    record = f"{stem}.dist-info/RECORD"
    listed = "".join(f"{path},sha256={_hash(content)},\n" for path, content in files.items())
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for path, content in {**files, record: f"{listed}{record},,\n"}.items():
            zipped.writestr(zipfile.ZipInfo(path), content)
    return f"{stem}-{tag}.whl", archive.getvalue()


@cache
def _wheel_of_installed(name):
    found = distribution(name)
    paths = [path for path in found.files if path.suffix == ".py" and ".." not in path.parts]
    files = {str(path): path.read_binary() for path in paths}
    return wheel(name, found.version, files, found.requires or ())


def _hash(content):
    data = content.encode() if isinstance(content, str) else content
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


class Index:
    """Plays PyPI under /pypi and the PyTorch index under /whl, and a proxy in front of both."""

    def __init__(self):
        self.files = {}
        self.requests = []
        self.broken = set()
        # For the paths that hold a word: "stall", "truncate", or an HTTP status.
        self.faults = {}
        self.gives_hashes = True
        self.closed = threading.Event()
        index = self

        class Handler(BaseHTTPRequestHandler):
            def do_HEAD(self):
                status, body = index.answer(unquote(urlsplit(self.path).path))
                self.send_response(status)
                self.send_header("Content-Type", "text/html")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                return body

            def do_GET(self):
                index.requests.append(unquote(self.path))
                if index.fault_of(self.path) == "stall":
                    index.closed.wait(60)
                    return
                body = self.do_HEAD()
                is_cut = index.fault_of(self.path) == "truncate"
                self.wfile.write(body[: len(body) // 2] if is_cut else body)

            def log_message(self, *args):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *args: None
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        self.add("numpy", "2.0.0")
        self.add("setuptools", "80.0.0", module="standin_setuptools")

    def fault_of(self, path):
        return next((fault for word, fault in self.faults.items() if word in path), None)

    def close(self):
        self.closed.set()
        self.server.shutdown()
        self.server.server_close()

    def answer(self, path):
        if any(part in path for part in self.broken):
            return 400, b""
        if isinstance(fault := self.fault_of(path), int):
            return fault, b""
        if path in self.files:
            return 200, self.files[path]
        links = [
            f'<a href="{quote(name)}{self.fragment(data)}">{name.rpartition("/")[2]}</a>'
            for name, data in self.files.items()
            if name.rpartition("/")[0] + "/" == path
        ]
        if links:
            return 200, "\n".join(links).encode()
        return 403 if path.startswith("/whl") else 404, b""

    def fragment(self, data):
        return f"#sha256={hashlib.sha256(data).hexdigest()}" if self.gives_hashes else ""

    def add(self, name, version, requires=(), at="pypi", files=None, module=None, **options):
        files = files or {f"{module or name}.py": f"__version__ = {version!r}\n"}
        filename, data = wheel(name, version, files, requires, **options)
        self.files[f"/{at}/{name}/{filename}"] = data

    def add_pytest(self):
        """The real one, made of the copy that runs these tests."""
        for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
            filename, data = _wheel_of_installed(name)
            self.files[f"/pypi/{name}/{filename}"] = data

    def add_torch(self, *versions, channel="", variant="cpu", extra=None, **options):
        cuda = None if variant == "cpu" else f"{variant[2:-1]}.{variant[-1]}"
        for version in versions:
            full = f"{version}+{variant}"
            files = torch_files(full, cuda) | (extra or {})
            at = "/".join(filter(None, ["whl", channel, variant]))
            self.add("torch", full, at=at, files=files, **options)

    def add_pypi_torch(self, version, cuda="12.8"):
        self.add("torch", version, files=torch_files(f"{version}+cu{cuda.replace('.', '')}", cuda))

    def installed_torches(self):
        return sorted({re.search(r"torch-([^+-]+)", path)[1] for path in self.downloads("/torch-")})

    def downloads(self, word):
        return [path for path in self.requests if path.endswith(".whl") and word in path]
