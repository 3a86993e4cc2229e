"""``itlbook reproduce``, on shortened protocols; the chapters run the full ones."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.image import imread
from tqdm import tqdm

import itlbook as itl
from itlbook import experiments
from itlbook.__main__ import main
from itlbook._core import parallel
from itlbook.experiments import faces, text, uci

COMMAND = [sys.executable, "-m", "itlbook"]
PAPER = "fig2a", "fig2b", "fig3", "table1"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture(autouse=True)
def no_lasting_style():
    with mpl.rc_context():
        yield


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_with_no_name_it_writes_the_papers_four_results(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ITLBOOK_DATA", str(tmp_path / "nothing fetched"))
    monkeypatch.setattr(uci, "DATASETS", {"Iris": itl.datasets.load_iris})
    monkeypatch.setattr(experiments, "fig2a", partial(experiments.fig2a, n_runs=2))
    monkeypatch.setattr(experiments, "table1", partial(experiments.table1, n_starts=1))
    # A bar otherwise skips its last frame, if that follows the one before too soon.
    monkeypatch.setattr(parallel, "tqdm", partial(tqdm, mininterval=0, miniters=1))
    out = tmp_path / "new" / "folder"
    assert main(["reproduce", "--out", str(out), "--jobs", "1"]) == 0

    for name in PAPER:
        assert imread(out / f"{name}.png").std() > 0
    errors = read(out / "fig2a.csv")
    assert list(errors[0]) == ["dataset", "method", "error", "stderr", "margin"]
    assert [row["method"] for row in errors] == list(uci.paper_methods())
    assert all(0 < float(row["error"]) < 0.25 for row in errors)
    assert [row["dataset"] for row in read(out / "fig2b.csv")] == ["ORL"] * 200
    counts = read(out / "table1.csv")
    assert [row["alpha"] for row in counts] == ["1.01", "1.3", "2", "5"]
    assert counts[-1] == {"alpha": "5", "horizontal": "0", "vertical": "1"}

    for name in PAPER:
        record = json.loads((out / f"{name}.json").read_bytes())
        assert list(record["columns"]) == list(read(out / f"{name}.csv")[0])
        assert set() < set(record["units"]) < set(record["columns"])
        if name != "fig3":
            words = json.dumps(record["settings"])
            assert all(key in words for key in ("alpha", "sigma", "n_comp", "solver"))

    shown = capsys.readouterr()
    assert "ORL stands in" in shown.out
    assert "Table I: 100%" in shown.err


def test_the_module_runs_and_follows_the_seed(tmp_path):
    arguments = ["reproduce", "fig3", "--seed", "7", "--out", tmp_path]
    subprocess.run([*COMMAND, *arguments], check=True)
    saved = np.loadtxt(tmp_path / "fig3.csv", delimiter=",", skiprows=1)
    expected = np.column_stack(itl.datasets.make_stripes(random_state=7))
    np.testing.assert_allclose(saved, expected, rtol=1e-5)
    record = json.loads((tmp_path / "fig3.json").read_bytes())
    assert record["seed"] == 7
    assert record["versions"]["itlbook"] == itl.__version__
    assert record["versions"]["numpy"] == np.__version__


def test_a_chapter_publishes_what_the_command_writes(tmp_path, monkeypatch):
    sheet = experiments.fig3().sheet()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ITLBOOK_RESULTS", raising=False)
    sheet.publish()
    assert not list(tmp_path.iterdir()), "a reader's run leaves no files"

    monkeypatch.setenv("ITLBOOK_RESULTS", "site")
    sheet.publish()
    assert main(["reproduce", "fig3", "--out", "command"]) == 0
    for name in ("fig3.csv", "fig3.json"):
        published, written = (tmp_path / by / name for by in ("site", "command"))
        assert published.read_bytes() == written.read_bytes()


def test_options_reach_the_experiment_once(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(
        text, "tables", lambda **options: calls.append(options) or experiments.fig3()
    )
    arguments = ["text", "text", "--seed=3", "--jobs=2", "--no-progress"]
    assert main(["reproduce", *arguments, "--out", str(tmp_path)]) == 0
    assert calls == [{"seed": 3, "n_jobs": 2, "progress": False}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "required"),
        (["reproduce", "fig9"], f"'fig9' is not one of {', '.join(PAPER)}, text\n"),
        (["reproduce", "--seed", "-1"], "--seed"),
        (["reproduce", "--seed", str(2**32)], "--seed"),
        (["reproduce", "--jobs", "0"], "--jobs"),
        (["fetch", "mnist"], "'mnist' is not one of umist, webkb"),
    ],
)
def test_bad_usage_exits_with_2(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err


def test_an_unusable_folder_is_reported_before_any_work(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["reproduce", "--out", str(tmp_path / "file")]) == 1
    assert capsys.readouterr().err.startswith("itlbook: error: Cannot write to")


def test_the_version_is_printed(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"{itl.__version__}\n"


def test_asking_for_help_loads_no_experiment():
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    run = subprocess.run([*COMMAND, "--help"], env=environment, capture_output=True)
    loaded = {line.split()[-1] for line in run.stderr.decode().splitlines()}
    assert run.returncode == 0
    assert "itlbook" in loaded
    assert not {"matplotlib", "itlbook.experiments"} & loaded


@posix_only
@pytest.mark.parametrize(("room", "name"), [(100, "fig3.csv"), (20_000, "fig3.png")])
def test_running_out_of_room_keeps_the_earlier_files(room, name, tmp_path, capsys):
    import resource

    arguments = ["reproduce", "fig3", "--out", str(tmp_path)]
    assert main(arguments) == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        code = main([*arguments, "--seed=1"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert code == 1
    assert f"Could not write {tmp_path / name}" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@posix_only
def test_terminating_the_command_stops_its_workers(tmp_path):
    arguments = ["reproduce", "table1", "--jobs=2", "--out", tmp_path]
    with subprocess.Popen(
        [*COMMAND, *arguments], stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        try:
            shown = b""
            while not re.search(rb"\| [1-9]\d*/", shown):  # a worker has done a task
                shown += (more := process.stderr.read1())
                assert more, shown
            process.terminate()
            # The workers share the pipe, which ends only when all of them have gone.
            process.communicate(timeout=60)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_damaged_faces_are_called_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("ITLBOOK_DATA", str(tmp_path))
    (tmp_path / "umist_575_32x32.mat").write_bytes(b"cut short")
    with pytest.warns(UserWarning, match=r"umist_575_32x32\.mat .* is damaged"):
        assert faces.available_faces()[0] == "ORL"
