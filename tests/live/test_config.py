import logging
import sys
import threading
from pathlib import Path

import pytest

from oddframe.errors import TableError
from oddframe.live.config import read_config
from oddframe.live.logs import log_to_stderr

LEAST = """\
store: ./store
port: 8420
cameras:
  drive:
    source: rtsp://viewer:${DRIVE_PASSWORD}@camera.local/sub    # or a file
    model: ./drive
"""
SECRET = "p@ss#w/rd^"


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8", **environment):
        (tmp_path / "cameras.yaml").write_bytes(text.encode(encoding))
        return read_config(tmp_path / "cameras.yaml", {"DRIVE_PASSWORD": SECRET} | environment)

    return read_text


def test_the_least_config_is_private_and_takes_paths_from_its_own_folder(read, tmp_path):
    config = read(LEAST)
    drive = config.cameras["drive"]
    assert (config.host, config.port, drive.transport) == ("127.0.0.1", 8420, "tcp")
    assert (config.store, drive.model) == (tmp_path / "store", tmp_path / "drive")
    assert drive.source.targets == ("rtsp://viewer:p%40ss%23w%2Frd%5E@camera.local/sub",)
    assert SECRET not in repr(config)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same(read, encoding):
    assert read(LEAST.replace("\n", "\r\n"), encoding) == read(LEAST)


def test_values_are_taken_as_typed_and_empty_sections_are_absent(read):
    config = read("password: 0123\nalerts:\nport: ${PORT}\ncameras: {off: 0, 1: 1}", PORT="81")
    assert (config.password.get_secret_value(), config.port) == ("0123", 81)
    assert {name: str(c.source) for name, c in config.cameras.items()} == {
        "off": "webcam:0",
        "1": "webcam:1",
    }


def test_a_secret_cannot_add_settings(read):
    config = read(LEAST + "password: ${WORD}", WORD="a\nhost: 0.0.0.0 ${PORT}")
    assert config.host == "127.0.0.1"
    assert config.password.get_secret_value() == "a\nhost: 0.0.0.0 ${PORT}"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (LEAST.replace("source", "sorce"), "cameras.drive.sorce is not a setting"),
        (LEAST.replace("8420", "eighty"), "port is wrong"),
        (LEAST.replace("DRIVE_", "GATE_"), "drive.source needs the environment variable GATE_"),
        (LEAST.replace("drive:", "../up:"), "a camera's name is"),
        (LEAST.replace("rtsp://", ""), "cameras.drive.source is wrong: the address is no file"),
        (LEAST.replace("rtsp", "ftp"), "cannot be read over ftp"),
        (LEAST + "  gate: gate.mp4", "cameras.gate.source is wrong: there is no file"),
        (LEAST + "  gate:", "cameras.gate must hold keys"),
        (LEAST + "  Drive: 0", "differ only in case"),
        (LEAST + "  drive: 0", "line 7 gives drive again"),
        (LEAST + "host: 0.0.0.0", "needs a password"),
        (LEAST + "url: https://cameras.example.org", "needs a password"),
        (LEAST + "hosts: nas.local", "needs a password"),
        (LEAST + "timezone: Mars", "timezone is wrong"),
        (LEAST + "alerts: {webhook: hooks.local}", "alerts.webhook.0.url is wrong"),
        (LEAST + "retention: {days: -1}", "retention.days is wrong"),
        (LEAST + "learning: {preset: best}", "learning.preset is wrong"),
        (LEAST + f"password: [{SECRET}: :", "not valid YAML at line 7"),
        (LEAST + f"\tpassword: {SECRET}", "not valid YAML at line 7"),
        (LEAST + "hosts: &all [*all]", "check its aliases"),
        ("source: rtsp://camera.local/sub", "a camera's URL goes under `cameras"),
        ("source: .", "the store would be inside the recorder's folder"),
        ("cameras: {gate: camera.local/sub}", "there is no file or folder"),
        ("cameras: {gate: {source: ./nas, record: 0}}", "a folder's clips come from its files"),
        ("source: nas\nclock_offset: soon", "clock_offset is wrong"),
        (LEAST + "alerts: {digest: '07:00'}", "`digest` needs"),
        (LEAST + "alerts: {frigate: {url: 'http://a', username: b}}", "both `username` and"),
        ("port: 1", "cameras is missing"),
        ("", "must hold keys and values"),
    ],
)
def test_an_error_names_the_key_and_no_secret(read, text, complaint):
    with pytest.raises(TableError) as caught:
        read(text)
    assert complaint in str(caught.value)
    assert SECRET not in str(caught.value)


def test_a_config_over_the_limit_is_refused(tmp_path):
    with (tmp_path / "big.yaml").open("wb") as file:
        file.truncate(101 * 2**20)
    with pytest.raises(TableError, match="over the limit of 1 MB"):
        read_config(tmp_path / "big.yaml")


def test_no_secret_reaches_the_log_even_in_a_traceback(read, capsys, monkeypatch):
    config = read(LEAST + "alerts: {webhook: 'https://hooks.local/token123'}")
    for owner, name in (sys, "excepthook"), (threading, "excepthook"), (logging.root, "handlers"):
        monkeypatch.setattr(owner, name, [] if name == "handlers" else getattr(owner, name))
    log_to_stderr(config)
    logging.captureWarnings(False)

    def fail():
        raise ValueError(config.cameras["drive"].source.targets[0], SECRET)

    thread = threading.Thread(target=fail)
    thread.start()
    thread.join()
    logging.getLogger("library").error("https://hooks.local/token123 http://a/?password=hunter2")
    told = capsys.readouterr().err
    assert "ValueError" in told
    assert not [word for word in (SECRET, "p%40ss", "token123", "hunter2") if word in told]


def test_the_manual_s_example_is_a_valid_config(read):
    manual = (Path(__file__).parents[2] / "docs/live.md").read_text()
    examples = [part.split("```")[0] for part in manual.split("```yaml")[1:]]
    names = "ODDFRAME_PASSWORD", "MQTT_PASSWORD", "NTFY_TOPIC"
    assert all("drive" in read(text, **dict.fromkeys(names, "word")).cameras for text in examples)
    assert examples
