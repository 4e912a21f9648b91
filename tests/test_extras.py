import json
import sys
from unittest.mock import Mock

import pytest

from oddframe import extras
from oddframe.errors import OddframeError

GIT = {"url": "https://example.org/oddframe.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("origin", "command"),
    [
        (GIT, 'pip install "oddframe[cluster] @ git+https://example.org/oddframe.git@abc"'),
        (
            GIT | {"url": "file:///a"},
            'pip install "oddframe[cluster] @ git+file://localhost/a@abc"',
        ),
        ({"url": "file:///a.whl"}, 'pip install "oddframe[cluster] @ file:///a.whl"'),
        ({"url": "file:///a", "dir_info": {"editable": True}}, 'pip install -e ".[cluster]"'),
        ({}, 'pip install -e ".[cluster]"'),
    ],
)
def test_a_missing_extra_is_installed_from_where_oddframe_came(monkeypatch, origin, command):
    monkeypatch.setitem(sys.modules, "ray", None)
    installed = Mock(read_text=lambda _: json.dumps(origin))
    monkeypatch.setattr("importlib.metadata.distribution", lambda _: installed)
    with pytest.raises(OddframeError, match="needs ray") as raised:
        extras.require("cluster")
    assert str(raised.value).endswith(command)


def test_only_the_modules_that_are_named_must_be_there(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    extras.require("cluster", "fsspec")
    with pytest.raises(OddframeError):
        extras.require("cluster", "fsspec", "ray")


def test_an_install_by_uv_tool_is_repeated_with_the_extras_that_it_has(monkeypatch, tmp_path):
    (tmp_path / "uv-receipt.toml").touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setitem(sys.modules, "timm", None)
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(
        "importlib.metadata.distribution", lambda _: Mock(read_text=lambda _: json.dumps(GIT))
    )
    with pytest.raises(OddframeError, match=r'uv tool install .* "oddframe\[cluster,live\] @ git'):
        extras.require("cluster")
