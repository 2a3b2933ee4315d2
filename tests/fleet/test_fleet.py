"""A real Ray cluster on loopback must give what one process gives."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice, takewhile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from PIL import Image
from skimage import data as photos

from ovow_bags.errors import FrameError, OvowError
from ovow_perception.cli.main import main
from ovow_perception.data import open_data
from ovow_perception.detector.cache import CandidateCache
from ovow_perception.discovery import gathering
from ovow_perception.discovery.folder import Folder
from ovow_perception.fleet import BATCHES_A_CALL, open_detector
from ovow_perception.fleet import cluster as clusters

FRAMES = 20


@pytest.fixture(scope="module")
def launcher():
    # pytest's own folders have names too long for Ray's sockets.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        settings = {"RAY_TMPDIR": folder, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
        for name, value in settings.items():
            patch.setenv(name, value)
        command = [sys.executable, Path(__file__).with_name("loopback_cluster.py")]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            yield process
            if ray := sys.modules.get("ray"):
                ray.shutdown()
            clusters.connect.cache_clear()


@pytest.fixture(scope="module")
def address(launcher):
    address = launcher.stdout.readline().strip()
    assert address.startswith("127.0.0.1:")
    return address


@pytest.fixture(scope="module")
def remote(address):
    return open_detector(address, classes="cat")


@pytest.fixture(scope="module")
def strips(tmp_path_factory):
    """A cat and a cup in each frame. One file is damaged."""
    root = tmp_path_factory.mktemp("strips")
    (root / "val").mkdir()
    (root / "annotations").mkdir()
    content = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "cat"}]}
    for n in range(FRAMES):
        strip = Image.new("RGB", (1000, 100), "grey")
        for photo, left in (photos.chelsea(), 30 * n), (photos.coffee(), 800):
            strip.paste(Image.fromarray(photo).resize((150, 100)), (left, 0))
        strip.save(root / "val" / f"{n:02}.png")
        content["images"].append({"id": n, "file_name": f"{n:02}.png", "width": 1000, "height": 100})
        content["annotations"].append({"image_id": n, "category_id": 1, "bbox": [30 * n, 0, 150, 100]})
    (root / "val/07.png").write_bytes(b"cut")
    (root / "annotations/instances_val.json").write_text(json.dumps(content))
    return root


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command with an empty candidate cache, and gives its output folder."""

    def run(*words):
        out = Path(tempfile.mkdtemp(dir=tmp_path))
        monkeypatch.setattr("ovow_perception.detector.cache.cache_dir", lambda: out / "cache")
        assert main([*map(str, words), "--out", str(out / "out")]) == 1  # for the damaged frame
        return out

    return run


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def workers(launcher):
    found = []
    for child in psutil.Process(launcher.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * "".join(child.cmdline()).startswith("ray::_Worker")
    return found


@pytest.fixture
def kill_a_worker(remote, launcher, caplog):
    """Acts once. Both workers answer before and after, as one that dies starting is not replaced."""

    def both_answer():
        pids = remote.spread(lambda *_: [os.getpid()], count())
        first = next(pids)
        next(pid for pid in pids if pid != first)

    both_answer()
    victims = workers(launcher)[:1]
    yield lambda *_: victims and victims.pop().kill()
    assert "Replacing a Ray worker" in "".join(record.message for record in caplog.get_records("call"))
    both_answer()


def test_work_runs_in_order_on_both_workers_and_reads_little_ahead(remote, launcher):
    def work(detectors, numbers):
        return ((number, os.getpid(), detectors[0].names) for number in numbers)

    endless, pids = iter(range(10**9)), set()
    for expected, (number, pid, names) in enumerate(remote.spread(work, endless)):
        assert (number, names) == (expected, ("cat",))
        pids.add(pid)
        if len(pids) == 2:
            break
    assert next(endless) - number < 50
    assert pids == {worker.pid for worker in workers(launcher)}


def test_robustness_is_the_same(run, strips, address):
    words = "robustness", strips, "--classes", "cat", "--frames", "4", "--seed", "2"
    words += "--corruptions", "night", "--severities", "1,5", "--versus", "method=paper"
    here, there = (run(*words, *more) / "out/robustness.json" for more in ([], ["--ray", address]))
    assert here.read_text() == there.read_text()
    assert json.loads(there.read_text())["unreadable_frames"] == ["07.png"]


def test_discovery_is_the_same_when_a_worker_is_killed(run, strips, address, kill_a_worker, monkeypatch):
    def stored(*more):
        with Folder(run("discover", strips / "val", *more) / "out").reading() as db:
            return list(db.iterdump())

    here = stored()
    assert sum(line.startswith('INSERT INTO "crops"') for line in here) >= FRAMES

    def store(db, harvest, real=gathering._store):
        kill_a_worker()
        return real(db, harvest)

    monkeypatch.setattr(gathering, "_store", store)
    assert stored("--ray", address) == here


def test_a_worker_without_the_data_is_an_error(remote, strips, tmp_path, monkeypatch):
    def load(driver=os.getpid()):  # noqa: B008
        if os.getpid() != driver:
            raise FrameError("no such file")
        return np.zeros((100, 1000, 3), np.uint8)

    monkeypatch.setattr("ovow_perception.detector.cache.cache_dir", lambda: tmp_path)
    with pytest.raises(OvowError, match=r"needs the data at the same path.*no such file"):
        CandidateCache(remote).fill([replace(open_data(strips, "val").frames[0], load=load)])


def test_evaluation_is_the_same_when_a_worker_is_killed(run, strips, address, kill_a_worker, monkeypatch):
    here = run("evaluate", strips, "--classes", "cat")
    monkeypatch.setattr("ovow_perception.fleet.BATCHES_A_CALL", 1)
    # The cache looks for room after its first frame, when most calls are yet to be made.
    monkeypatch.setattr(CandidateCache, "_need_room", kill_a_worker)
    there = run("evaluate", strips, "--classes", "cat", "--ray", address)
    assert len(files(here / "cache")) == FRAMES - 1
    assert files(here) == files(there)


def test_the_key_is_that_of_the_runtime_that_ran(remote, address, detector, monkeypatch):
    assert remote.candidates_key == detector.candidates_key
    monkeypatch.setattr(
        "ovow_perception.detector.open_runtime",
        lambda *_: SimpleNamespace(**vars(remote.runtime) | {"key": "other"}),
    )
    assert open_detector(None, classes="cat").candidates_key != detector.candidates_key
    assert open_detector(address, classes="cat").candidates_key == detector.candidates_key


def test_a_worker_with_another_runtime_is_left_out(remote, caplog):
    [odd] = remote.spread(lambda *_: [os.getpid()], [0])

    def work(detectors, numbers):
        if os.getpid() == odd:
            detectors[0].runtime.key = "another processor"
        return [os.getpid() for _ in numbers]

    answers = remote.spread(work, range(10**9))
    pids = list(takewhile(lambda _: "Leaving out a Ray worker" not in caplog.text, answers))
    assert "another processor" in caplog.text
    assert (pids + list(islice(answers, 200))).count(odd) == BATCHES_A_CALL


def test_work_moves_away_from_a_node_that_died(remote):
    results = remote.spread(lambda _, numbers: [(n, os.getppid()) for n in numbers], range(200))
    _, node = next(results)
    psutil.Process(node).kill()
    numbers, nodes = zip(*results, strict=True)
    assert numbers == tuple(range(1, 200))
    assert nodes[-1] != node


def test_a_closed_port_fails_at_once(strips, tmp_path, capsys):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        assert main(["evaluate", str(strips), "--out", str(tmp_path), "--ray", address]) == 2
    assert f"no Ray cluster answers at {address}" in capsys.readouterr().err


@pytest.mark.parametrize("address", ["local", "auto", "", "ray://localhost:10001"])
def test_no_address_starts_a_cluster(address):
    with pytest.raises(OvowError, match="HOST:PORT"):
        open_detector(address)


def test_without_ray(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(OvowError, match="needs Ray"):
        open_detector("127.0.0.1:1")
