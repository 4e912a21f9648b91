"""Ray and S3, with real servers on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress

import numpy as np
import pytest
from archives import model_in, pictures, record
from live_parts import LOOPBACK, free_port, until

from oddframe.errors import FootageError, OddframeError
from oddframe.model.trained import Predictors
from oddframe.progress import SILENT, Progress
from oddframe.results.folder import read_scan
from oddframe.scanning import cluster
from oddframe.scanning.pieces import Scanner

ray, s3fs = pytest.importorskip("ray"), pytest.importorskip("s3fs")
KEY, SECRET = "tester", "not-a-secret"


@pytest.fixture(autouse=True)
def _own_folders(monkeypatch):
    """Ray keeps a token at home and logs beside its sockets, whose paths must be short."""
    with tempfile.TemporaryDirectory() as short:
        for name in "HOME", "RAY_TMPDIR":
            monkeypatch.setenv(name, short)
        yield


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """A SeaweedFS server, and the environment that leads to it and to nothing else."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on the PATH")
    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    identities = [{"name": KEY, "credentials": credentials, "actions": ["Admin", "Read", "Write"]}]
    (tmp_path / "s3.json").write_text(json.dumps({"identities": identities}))
    (tmp_path / "weed").mkdir()
    services = "master", "volume", "filer", "s3"
    ports = {f"{name}.port{kind}": free_port() for name in services for kind in ("", ".grpc")}
    options = ports | {"ip": LOOPBACK, "dir": tmp_path / "weed", "master.telemetry": "false"}
    options |= {"s3": "true", "s3.config": tmp_path / "s3.json", "s3.port.iceberg": 0}
    options |= {"master.volumeSizeLimitMB": 16, "volume.minFreeSpace": 0, "master.peers": "none"}
    environment = {
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": LOOPBACK,
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, ports["s3.port"])) == 0

    with tempfile.TemporaryDirectory() as short, (tmp_path / "weed.log").open("w") as log:
        options |= {f"{name}.localSocket": f"{short}/{name}" for name in ("filer", "s3")}
        command = ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]
        with subprocess.Popen(command, stdout=log, stderr=log) as server:
            try:
                until(listening, 180)
                service = s3fs.S3FileSystem(skip_instance_cache=True)
                service.mkdir("archive")
                yield service
            finally:
                server.kill()


@pytest.fixture
def two_nodes(bucket):
    from ray.cluster_utils import Cluster

    size = {"num_cpus": 1, "object_store_memory": 80 * 2**20}
    with cluster.kept_to_this_machine():
        nodes = Cluster(True, head_node_args=size | {"include_dashboard": False})
        try:
            nodes.add_node(**size)
            yield nodes
        finally:
            nodes.shutdown()


def dying_once(mark):
    """A Scanner whose first worker to get a batch away is killed in the middle of its task."""

    class Dying(Scanner):
        def __call__(self, jobs, advance):
            for count, piece in enumerate(super().__call__(jobs, lambda s: advance(100 * s))):
                with suppress(FileExistsError):
                    if count == 3:
                        mark.touch(exist_ok=False)
                        os.kill(os.getpid(), signal.SIGKILL)
                with mark.with_name("nodes").open("a") as nodes:
                    print(ray.get_runtime_context().get_node_id(), file=nodes)
                yield piece

    return Dying


def test_two_nodes_scan_s3_and_a_killed_worker_loses_and_repeats_nothing(
    bucket, two_nodes, tmp_path_factory, tmp_path, monkeypatch
):
    model, tree = model_in(tmp_path_factory), tmp_path / "recordings"
    record(tree, pictures(30, 2, 13, 25), each_s=2)[10].write_bytes(b"rubbish")
    bucket.put(str(tree), "archive/recordings", recursive=True)
    expected = model.scan(tree)

    class Tally(Progress):
        done = 0

        def advance(self, amount):
            self.done += amount

    monkeypatch.setattr(Predictors, "lead_in_s", 6)  # Speed alone forgets in seconds.
    monkeypatch.setattr("oddframe.scanning.archive.Scanner", dying_once(tmp_path / "killed"))
    url, out = "s3://archive/recordings", tmp_path / "out"
    model.scan(url, out, ray=two_nodes.address, media=False, progress=(tally := Tally()))
    scan = read_scan(out)
    assert (tmp_path / "killed").exists()
    assert len(set((tmp_path / "nodes").read_text().split())) == 2
    assert tally.done == pytest.approx(100 * 28)
    assert [str(clip.path) for clip in scan.clips] == [f"{url}/{c.name}.mp4" for c in scan.clips]
    assert [bool(clip.coverage.problems) for clip in scan.clips] == [n == 10 for n in range(15)]
    for got, clip in zip(scan.clips, expected.clips, strict=True):
        assert np.array_equal(got.readings.frames, clip.readings.frames)
        assert got.readings.scores == pytest.approx(clip.readings.scores, abs=1e-3)
    assert [(e.start_time, e.end_time) for e in scan.events] == [
        (e.start_time, e.end_time) for e in expected.events
    ]
    assert len(scan.events) == 3

    monkeypatch.setattr("oddframe.scanning.archive.Scanner", Scanner)
    assert model.scan(url, out, progress=(tally := Tally()), media=False).events == scan.events
    assert tally.done == 0
    with pytest.raises(FootageError, match="s3://archive/nothing does not exist"):
        model.scan("s3://archive/nothing")


def test_local_ray_listens_on_loopback_and_has_no_usage_reporting(monkeypatch, tmp_path):
    (long := tmp_path / ("too long for a socket" * 5)).mkdir()
    monkeypatch.setenv("TMPDIR", str(long))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    psutil = pytest.importorskip("psutil")

    def look(task, advance):
        yield os.environ["RAY_USAGE_STATS_ENABLED"]

    with cluster.cluster("local", SILENT) as workers:
        assert list(workers.run(look, [None], SILENT.advance)) == ["0"]
        ours = [psutil.Process(), *psutil.Process().children(recursive=True)]
        commands, addresses = [], set()
        for process in ours:
            with suppress(psutil.NoSuchProcess):
                commands += process.cmdline()
                listening = (c for c in process.net_connections() if c.status == "LISTEN")
                addresses |= {c.laddr.ip.removeprefix("::ffff:") for c in listening}
    assert LOOPBACK in addresses
    assert addresses <= {LOOPBACK, "::1"}
    assert not [word for word in commands if "UsageStats" in word]
    assert not ray.is_initialized()


@pytest.mark.parametrize("address", [f"{LOOPBACK}:{{port}}", "lokal"])
def test_a_wrong_address_is_refused_at_once(address):
    with (
        pytest.raises(OddframeError, match="Cannot use Ray at"),
        cluster.cluster(address.format(port=free_port()), SILENT),
    ):
        pass
