import errno
import itertools
import os
import shutil
from pathlib import Path

import pytest

from oddframe import folders
from oddframe.errors import FolderError

OLD = {"a.txt": "old", "media/1.txt": "old", "gone.txt": "old"}
NEW = {"a.txt": "new", "media/2.txt": "new"}


def write(path, files, kind="scan", **options):
    with folders.claim(path, kind, **options) as folder, folder.replace() as stage:
        for name, text in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text)


def contents(path):
    files = [p.relative_to(path) for p in path.rglob("*") if p.is_file()]
    return {p.as_posix(): (path / p).read_text() for p in files if ".oddframe" not in p.parts}


def kept(path):
    return [contents(folder) for folder in sorted(path.glob(".oddframe/earlier/*"))]


def test_an_earlier_result_is_replaced_whole(tmp_path):
    write(tmp_path / "out", OLD)
    write(tmp_path / "out", NEW)
    assert contents(tmp_path / "out") == NEW


def test_a_folder_whose_files_were_deleted_makes_way(tmp_path):
    write(tmp_path, {"a.txt": "old"})
    (tmp_path / "media/parts").mkdir(parents=True)
    write(tmp_path, NEW)
    assert contents(tmp_path) == NEW


def test_each_result_that_differs_is_kept_as_a_folder_like_any_other(tmp_path):
    for files in OLD, OLD, NEW, OLD:
        write(tmp_path / "out", files, keep_earlier=True)
    write(tmp_path / "out", NEW)
    assert (contents(tmp_path / "out"), kept(tmp_path / "out")) == (NEW, [OLD, NEW])
    (tmp_path / "out/.oddframe/earlier/1").rename(tmp_path / "back")
    write(tmp_path / "back", NEW)
    assert contents(tmp_path / "back") == NEW


@pytest.mark.parametrize("stranger", ["notes.txt", "media/holiday.jpg"])
def test_a_folder_that_holds_anything_else_is_left_alone(tmp_path, stranger):
    write(tmp_path, OLD)
    (tmp_path / stranger).write_text("mine")
    with pytest.raises(FolderError, match=stranger):
        write(tmp_path, NEW)
    assert contents(tmp_path) == OLD | {stranger: "mine"}


def test_a_scan_does_not_replace_a_model(tmp_path):
    write(tmp_path, OLD, "model")
    with pytest.raises(FolderError, match="holds a model"):
        write(tmp_path, NEW)


def test_a_second_writer_is_turned_away(tmp_path):
    with folders.claim(tmp_path, "scan"), pytest.raises(FolderError, match="Another oddframe"):
        write(tmp_path, NEW)


def test_a_failed_first_attempt_leaves_no_folder(tmp_path):
    with pytest.raises(ZeroDivisionError), folders.claim(tmp_path / "out", "scan"):
        raise ZeroDivisionError
    assert not (tmp_path / "out").exists()


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, monkeypatch):
    write(tmp_path, OLD)

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FolderError, match="No space left"):
        write(tmp_path, NEW)
    assert contents(tmp_path) == OLD


@pytest.mark.parametrize("keep", [False, True])
def test_a_kill_before_any_step_leaves_the_old_result_or_the_new(tmp_path, monkeypatch, keep):
    """A copy of the folder at each step is what a kill at that step would leave."""
    out, numbers, copies = tmp_path / "out", itertools.count(), []
    write(out, OLD)

    def after_a_copy(step):
        def copying(*arguments, **options):
            copies.append(shutil.copytree(out, tmp_path / f"copy{next(numbers)}"))
            return step(*arguments, **options)

        return copying

    with monkeypatch.context() as patch:
        for name in "rename", "replace", "write_text":
            patch.setattr(Path, name, after_a_copy(getattr(Path, name)))
        for name in "unlink", "rmdir":
            patch.setattr(os, name, after_a_copy(getattr(os, name)))
        write(out, NEW, keep_earlier=keep)
    outcomes = []
    for copy in copies:
        folders.settle(copy)
        outcomes.append([OLD, NEW].index(contents(copy)))
        assert kept(copy) == ([OLD] if keep and outcomes[-1] else [])
        write(copy, {"third.txt": "3"})
        assert contents(copy) == {"third.txt": "3"}
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {0, 1}


def test_a_linked_working_folder_is_refused(tmp_path):
    write(tmp_path / "other", OLD)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/.oddframe").symlink_to(tmp_path / "other/.oddframe")
    with pytest.raises(FolderError, match="holds a link"):
        write(tmp_path / "out", NEW)
