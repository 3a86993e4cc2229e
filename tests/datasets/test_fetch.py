"""Downloading, from a server on loopback that stands in for the real sources."""

import hashlib
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from itlbook import datasets
from itlbook.__main__ import main
from itlbook.datasets import _download
from itlbook.datasets._download import REMOTES, Remote, RemoteFile

FILES = {
    "umist": {"faces.mat": b"pixels"},
    "webkb": {
        "train.txt": b"course\tlectur exam exam\nstudent\t\n",
        "test.txt": b"student\tme\n",
    },
}
CONTENTS = FILES["umist"] | FILES["webkb"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body, fault = CONTENTS[Path(self.path).name], self.server.fault
        if len(self.server.requests) > self.server.recovers_after:
            fault = None
        if fault == "hang up":
            return
        self.send_response(404 if fault == "not found" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(
            {"corrupt": body[::-1], "cut short": body[:3]}.get(fault, body)
        )

    def log_message(self, *arguments):
        pass


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ITLBOOK_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture(autouse=True)
def server(folder, monkeypatch):
    """Serves `FILES`, and takes the place of every real address."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.fault = [], None
        server.recovers_after = float("inf")
        monkeypatch.setattr(_download, "_PAUSES", (0, 0, 0))
        monkeypatch.delenv("ITLBOOK_MIRROR", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        root = f"http://127.0.0.1:{server.server_port}/"
        for name in REMOTES:
            files = tuple(
                RemoteFile(file, root + file, hashlib.sha256(body).hexdigest())
                for file, body in FILES[name].items()
            )
            monkeypatch.setitem(REMOTES, name, Remote(f"Terms of {name}.", files))
        thread = threading.Thread(target=server.serve_forever, args=[0.005])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_fetched_data_load_and_are_not_fetched_twice(server, capsys):
    assert not datasets.is_fetched("webkb")
    paths = datasets.fetch("webkb")
    assert {path.name: path.read_bytes() for path in paths} == FILES["webkb"]
    shown = capsys.readouterr().err
    assert "Terms of webkb." in shown
    assert "100%" in shown

    assert datasets.is_fetched("webkb")
    assert datasets.load_webkb().data.toarray().tolist() == [[2, 1, 0], [0, 0, 1]]
    assert datasets.fetch("webkb") == paths
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("not found", "Could not download"),
        ("hang up", "Could not download"),
        ("cut short", "Could not download|did not match its checksum"),
        ("corrupt", "did not match its checksum"),
    ],
)
def test_a_failed_download_leaves_no_file(server, folder, fault, message):
    server.fault = fault
    with pytest.raises(OSError, match=message):
        datasets.fetch("webkb")
    assert not list(folder.iterdir())


@pytest.mark.parametrize("fault", ["not found", "hang up", "cut short", "corrupt"])
def test_a_passing_fault_is_outlasted(server, fault):
    server.fault, server.recovers_after = fault, 2
    [path] = datasets.fetch("umist")
    assert (path.read_bytes(), len(server.requests)) == (b"pixels", 3)


def test_a_mirror_is_asked_for_the_files_by_name(server, monkeypatch):
    monkeypatch.setenv("ITLBOOK_MIRROR", f"http://127.0.0.1:{server.server_port}/here/")
    datasets.fetch("umist")
    assert server.requests == ["/here/faces.mat"]


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_a_build_goes_on_after_one_line_if_the_server_is_dead(
    listens, monkeypatch, capsys
):
    # Only the overall deadline can end the wait, as when a name cannot be looked up.
    monkeypatch.setattr(_download, "_SILENCE", None)
    monkeypatch.setattr(_download, "_FIRST_ANSWER", 0.05)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listens:
            dead.listen()
        monkeypatch.setenv(
            "ITLBOOK_MIRROR", f"http://127.0.0.1:{dead.getsockname()[1]}"
        )
        assert main(["fetch", "--optional"]) == 0
    shown = capsys.readouterr()
    [line] = (shown.out + shown.err).splitlines()
    assert "the server did not answer" in line


def test_the_real_command_prints_that_one_line_and_no_other(monkeypatch):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{dead.getsockname()[1]}"
        monkeypatch.setenv("ITLBOOK_MIRROR", address)
        command = [sys.executable, "-m", "itlbook", "fetch", "--optional"]
        shown = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    assert shown.count("\n") == shown.count(address) == 1


def test_a_build_still_fetches_one_set_when_the_other_arrives_damaged(server, capsys):
    server.fault, server.recovers_after = "corrupt", 3
    assert main(["fetch", "--optional", "--no-progress"]) == 0
    assert (datasets.is_fetched("umist"), datasets.is_fetched("webkb")) == (False, True)
    assert "did not match its checksum" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    ("offline", "fetches"), [("", True), ("0", True), ("1", False)]
)
def test_make_book_fetches_unless_it_is_offline(offline, fetches):
    steps = subprocess.check_output(
        ["make", "--dry-run", "book"],
        cwd=Path(__file__).parents[2],
        env={"PATH": os.environ["PATH"], "OFFLINE": offline},
        text=True,
    )
    assert ("itlbook fetch --optional" in steps) == fetches


@pytest.mark.parametrize("load", [datasets.load_umist_faces, datasets.load_webkb])
def test_loading_neither_downloads_nor_writes(server, folder, load):
    with pytest.raises(FileNotFoundError, match="Run `itlbook fetch"):
        load()
    assert not server.requests
    assert not folder.exists()


def test_a_damaged_file_is_refused_until_fetched_again(server, capsys):
    _, test = datasets.fetch("webkb")
    test.write_text("student\tyou\n")
    with pytest.warns(UserWarning, match=r"test\.txt .* is damaged"):
        assert not datasets.is_fetched("webkb")
    with pytest.raises(ValueError, match=r"test\.txt does not match its checksum"):
        datasets.load_webkb()
    datasets.fetch("webkb")
    assert datasets.is_fetched("webkb")
    assert "test.txt is damaged" in capsys.readouterr().err
    assert server.requests[2:] == ["/test.txt"]


def test_an_unusable_folder_is_reported(folder):
    folder.write_text("a file, not a folder")
    with pytest.raises(OSError, match="set ITLBOOK_DATA to use another"):
        datasets.fetch("umist")


def test_the_command_fetches_everything_by_default(folder):
    assert main(["fetch", "--no-progress"]) == 0
    assert {path.name for path in folder.iterdir()} == set(CONTENTS)


def test_the_command_reports_failure_without_a_traceback(server, capsys):
    server.fault = "corrupt"
    assert main(["fetch", "umist"]) == 1
    assert "itlbook: error: Could not download" in capsys.readouterr().err
