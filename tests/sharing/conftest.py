"""A stand-in for the Hub on the loopback interface, and a course with names planted in it."""

import base64
import hashlib
import json
import os
import re
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

REPO = r"(?P<repo>[\w.-]+/[\w.-]+)"
API = rf"/api/(?P<kind>models|datasets)/{REPO}"


class Refusal(Exception):
    """A status, the Hub's code for the error, and a message."""


@dataclass
class Repository:
    private: bool
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})
    branches: dict = field(default_factory=lambda: {"main": "0" * 40})

    def commit_at(self, revision):
        commit = self.branches.get(revision or "main", revision)
        if commit not in self.commits:
            raise Refusal(404, "RevisionNotFound", "No such revision")
        return commit

    def files(self, revision="main"):
        return self.commits[self.commit_at(revision)]

    def commit(self, files, branch="main"):
        self.branches[branch] = commit = hashlib.sha1(repr((len(self.commits), files)).encode()).hexdigest()
        self.commits[commit] = files
        return commit


class LoopbackHub(ThreadingHTTPServer):
    """The routes that huggingface_hub calls to push and to download. Large files go by Git LFS."""

    token, read_token = "hf_write", "hf_read"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.large_files = {}, {}
        self.received = []
        """The method, path and body of every request."""
        self.refuses = None
        """A part of the paths that are answered with 403."""
        self.failures = {}
        """For a part of the paths, the statuses of the next answers."""

    def add(self, repo, files, kind="models", private=False):
        self.repositories[kind, repo] = repository = Repository(private)
        return repository.commit(files)

    def model(self, repo):
        return self.repositories["models", repo]

    def environment(self, home):
        """For another process, with an empty cache."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        ours = {"HF_ENDPOINT": self.url, "HF_HOME": str(home), "HF_TOKEN": self.token, "HF_HUB_DISABLE_XET": "1"}
        return inherited | ours | {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def respond(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, self.extra = urlsplit(self.path).path, {}
        self.server.received.append((self.command, path, self.body))
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        routes = {
            "GET /api/whoami-v2": self.whoami,
            "POST /api/repos/create": self.create,
            "POST /api/validate-yaml": dict,
            f"GET {API}/auth-check/write": self.may_write,
            f"GET {API}(/revision/(?P<revision>[^/]+))?": self.info,
            f"GET {API}/tree/(?P<revision>[^/]+)(/(?P<folder>.+))?": self.tree,
            f"POST {API}/branch/(?P<branch>[^/]+)": self.branch,
            f"POST {API}/preupload/[^/]+": self.preupload,
            f"POST {API}/commit/(?P<branch>[^/]+)": self.commit,
            r"POST /.+\.git/info/lfs/objects/batch": self.batch,
            r"PUT /lfs/(?P<oid>\w+)": self.store,
            f"(GET|HEAD) /((?P<kind>datasets)/)?{REPO}/resolve/(?P<revision>[^/]+)/(?P<name>.+)": self.resolve,
        }
        try:
            if self.server.refuses and self.server.refuses in path:
                raise Refusal(403, "", "Storage limit reached")
            for part, statuses in self.server.failures.items():
                if part in path and statuses:
                    raise Refusal(statuses.pop(0), "", "Come back later")
            found = [(m, route) for key, route in routes.items() if (m := re.fullmatch(key, f"{self.command} {path}"))]
            if not found:
                raise Refusal(404, "", "No such route")
            match, route = found[0]
            status, content = (
                200,
                route(**{name: value and unquote(value) for name, value in match.groupdict().items()}),
            )
        except Refusal as refusal:
            status, code, message, *more = refusal.args
            content = {"error": message, **dict(more)}
            self.extra |= {"X-Error-Code": code, "X-Error-Message": message}
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (self.extra | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content if self.command != "HEAD" else b"")

    do_GET = do_HEAD = do_POST = do_PUT = respond

    def repository(self, kind, repo):
        repository = self.server.repositories.get((kind or "models", repo))
        if not repository or (repository.private and self.token not in (self.server.token, self.server.read_token)):
            raise Refusal(401, "RepoNotFound", "Repository not found")
        return repository

    def whoami(self):
        if self.token not in (self.server.token, self.server.read_token):
            raise Refusal(401, "", "Invalid credentials in Authorization header")
        return {"name": "teacher", "type": "user"}

    def may_write(self, **_):
        self.whoami()
        if self.token != self.server.token:
            raise Refusal(403, "", "This token can only read")
        return {}

    def create(self):
        self.may_write()
        asked = json.loads(self.body)
        kind, repo = asked.get("type", "model") + "s", f"{asked['organization'] or 'teacher'}/{asked['name']}"
        url = f"{self.server.url}/{'datasets/' * (kind == 'datasets')}{repo}"
        if (kind, repo) in self.server.repositories:
            raise Refusal(409, "", "You already created this repository", ("url", url))
        self.server.repositories[kind, repo] = Repository(asked.get("visibility") == "private")
        return {"url": url}

    def info(self, kind, repo, revision):
        repository = self.repository(kind, repo)
        siblings = [{"rfilename": name} for name in repository.files(revision)]
        return {"id": repo, "private": repository.private, "sha": repository.commit_at(revision), "siblings": siblings}

    def tree(self, kind, repo, revision, folder):
        files = self.repository(kind, repo).files(revision)
        return [
            {"type": "file", "path": name, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
            for name, content in files.items()
            if name.startswith(folder or "")
        ]

    def branch(self, kind, repo, branch):
        branches = self.repository(kind, repo).branches
        branches.setdefault(branch, branches["main"])
        return self.may_write()

    def preupload(self, **_):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith((".safetensors", ".parquet")) else "regular" for path in paths}
        return {"files": [{"path": path, "uploadMode": modes[path], "shouldIgnore": False} for path in paths]}

    def batch(self):
        self.may_write()
        objects = json.loads(self.body)["objects"]
        return {
            "objects": [o | {"actions": {"upload": {"href": f"{self.server.url}/lfs/{o['oid']}"}}} for o in objects]
        }

    def store(self, oid):
        self.server.large_files[oid] = self.body
        return {}

    def commit(self, kind, repo, branch):
        self.may_write()
        repository = self.repository(kind, repo)
        files = dict(repository.files(branch))
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                files[value["path"]] = self.server.large_files[value["oid"]]
            elif line["key"] == "deletedFile":
                del files[value["path"]]
        commit = repository.commit(files, branch)
        page = f"{self.server.url}/{'datasets/' * (kind == 'datasets')}{repo}"
        return {"commitOid": commit, "commitUrl": f"{page}/commit/{commit}"}

    def resolve(self, kind, repo, revision, name):
        repository = self.repository(kind, repo)
        self.extra["X-Repo-Commit"] = repository.commit_at(revision)
        if (content := repository.files(revision).get(name)) is None:
            raise Refusal(404, "EntryNotFound", "Entry not found")
        self.extra["ETag"] = f'"{hashlib.sha1(content).hexdigest()}"'
        return content


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Point the real client at the stand-in, with a token and an empty cache. No other address can be looked up."""
    import huggingface_hub
    import transformers.utils.hub
    from huggingface_hub import constants

    server = LoopbackHub()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    settings = {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": False,
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_TOKEN_PATH": str(tmp_path / "no-token"),
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", server.url)
    monkeypatch.setattr(transformers.utils.hub, "_hf_api", None)
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("HF_OIDC", "HUGGING_FACE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_TOKEN", server.token)
    look_up = socket.getaddrinfo

    def only_ours(host, port, *other, **named):
        if (host, port) != server.server_address:
            pytest.fail(f"The test tried to reach {host}:{port}.")
        return look_up(host, port, *other, **named)

    monkeypatch.setattr(socket, "getaddrinfo", only_ours)
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def planted(course_table, tmp_path_factory):
    """A simulated course in which each program names its author, with its roster and the secrets in it."""
    first, last = ["Zuleika", "Björn", "Ottoline", "Tadeusz"], ["Quillfeather", "O'Vrabel", "Nakashima-Rourke"]
    names = [f"{given} {family}" for given in first for family in last]
    ids = {old: f"zq{7310 + number}x" for number, old in enumerate(sorted(set(course_table["student"])))}
    authors = dict(zip(ids.values(), names, strict=True))
    table = course_table.assign(student=course_table["student"].map(ids)).drop(columns="submission")
    table["code"] = [
        f"# By {authors[student]} ({student}), mail.{number}@campus.example\n{code}"
        for number, (student, code) in enumerate(zip(table["student"], table["code"], strict=True))
    ]
    folder = tmp_path_factory.mktemp("planted")
    table.to_json(folder / "private-course.jsonl", orient="records", lines=True)
    (folder / "private-roster.txt").write_text("\n".join(names), encoding="utf-8")
    (folder / "key").write_text("a key that only the teacher has\n")
    return Planted(folder, table, [*first, "Quillfeather", "Vrabel", "Nakashima", "Rourke"], list(authors))


@dataclass
class Planted:
    folder: object
    table: object
    names: list
    ids: list

    def __post_init__(self):
        self.data, self.roster, self.key = (
            str(self.folder / name) for name in ("private-course.jsonl", "private-roster.txt", "key")
        )
