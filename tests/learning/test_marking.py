"""Marks from the command line, in a scan of two cameras."""

import shutil

import followed
import pytest
from upkept import FPS, walkway
from videos import write_video
from walkways import as_json, command

import oddframe
from oddframe import api
from oddframe.demo.scene import Incident
from oddframe.errors import FootageError, ModelError, UsageError
from oddframe.events.following import DOWN

DAY = "2026-03-02"
FILES = {
    f"drive/{DAY}/09-00-00": {"seed": 1, "incident": "runner"},
    f"drive/{DAY}/10-00-00": {"seed": 2, "incident": "runner"},
    f"drive/{DAY}/11-00-00": {"seed": 3, "incident": "scatter"},
    f"gate/{DAY}/09-00-00": {"seed": 1, "incident": "runner"},
}
RUNNER, ANOTHER_RUNNER, SCATTER, AT_THE_GATE = FILES


@pytest.fixture(scope="module")
def original(film, tmp_path_factory):
    folder = tmp_path_factory.mktemp("marking")
    (folder / "p.yaml").write_text("predictors: [{kind: motion, use: [speed, place]}]")
    model = oddframe.learn(film(walkway(32, seed=100), FPS), preset=folder / "p.yaml")
    for camera in "drive", "gate":
        model.save(folder / "models" / camera)
    for name, scene in FILES.items():
        (path := folder / "footage" / f"{name}.mp4").parent.mkdir(parents=True, exist_ok=True)
        write_video(path, walkway(**scene), FPS)
    return folder


@pytest.fixture
def found(original, tmp_path, monkeypatch):
    """The ids of the first scan's events, by clip."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "site"))
    events = scanned()
    assert list(events) == list(FILES)
    return events


def scanned():
    scan = api.load_cameras("models").scan("footage", "scan", media=False)
    return {event.clip: event.id for event in scan.events}


def test_a_marked_event_and_its_like_are_quiet_in_the_next_scan_until_that_is_undone(found):
    assert "Marked" in command("mark", "scan", "--event", found[RUNNER])
    assert list(scanned()) == [SCATTER, AT_THE_GATE]
    assert [row["id"] for row in as_json("mark", "scan")["marks"]] == [found[RUNNER]]
    command("mark", "scan", "--event", found[RUNNER], "--undo")
    assert list(scanned()) == list(FILES)


def test_a_look_alike_that_is_marked_unusual_is_still_found(found):
    command("mark", "scan", "--event", found[RUNNER])
    command("mark", "scan", "--event", found[ANOTHER_RUNNER], "--unusual")
    assert ANOTHER_RUNNER in scanned()


def test_marks_outlast_their_footage_learning_again_extending_and_a_copy(found, film):
    command("mark", "scan", "--event", found[RUNNER])
    shutil.move(f"footage/{RUNNER}.mp4", "runner.mp4")
    normal = film(walkway(24, seed=101), FPS)
    command("learn", normal, "--model", "models/drive", "--preset", "p.yaml")
    command("learn", normal, "--model", "longer", "--from", "models/drive", "--extend")
    oddframe.load("longer").save("copy")
    for folder in "models/drive", "copy":
        events = oddframe.load(folder).scan("footage/drive").events
        assert [event.start_time.hour for event in events] == [11]


def test_teaching_from_false_alarms_alone_marks_that_cameras_events(found, film, tmp_path):
    other = oddframe.learn(film(walkway(24, seed=101), FPS), preset="p.yaml")
    other.save("models/gate")
    scanned()
    (tmp_path / "none.csv").write_text("clip,start,end\n")
    printed = command("teach", "models/gate", "scan", "--labels", tmp_path / "none.csv")
    assert "Events marked: 1 normal" in printed
    assert list(scanned()) == [RUNNER, ANOTHER_RUNNER, SCATTER]


def test_a_mark_that_cannot_be_made_or_read_says_why_and_changes_nothing(found, tmp_path):
    with pytest.raises(UsageError, match="has no event"):
        command("mark", "scan", "--event", found[RUNNER], "--event", "e1")
    with pytest.raises(UsageError, match="has no mark"):
        command("mark", "scan", "--event", found[RUNNER], "--undo")
    shutil.move(f"footage/{RUNNER}.mp4", "runner.mp4")
    with pytest.raises(FootageError, match="no longer in"):
        command("mark", "scan", "--event", found[RUNNER])
    assert as_json("mark", "scan")["marks"] == []

    shutil.move("models", "moved")
    with pytest.raises(ModelError, match="--model"):
        command("mark", "scan", "--event", found[SCATTER])
    command("mark", "scan", "--event", found[SCATTER], "--model", "moved")
    (record,) = tmp_path.glob("site/moved/drive/marks/*/mark.json")
    record.write_text(record.read_text().replace('"2026', '"../2026'))
    with pytest.raises(ModelError, match=r"mark in .* is damaged"):
        oddframe.load("moved/drive")


def test_lying_down_that_is_marked_normal_is_quiet_only_at_that_place(tmp_path_factory, film):
    model = oddframe.Model(followed.model_in(tmp_path_factory).trained)
    falls = sorted((Incident("fall", 12 + n / 10, 12) for n in range(9)), key=lambda f: f.box(15))
    here, there = falls[0], falls[-1]
    films = [film(followed.scene(26, fall), followed.FPS) for fall in (here, there)]
    scan = model.scan(films[0])
    assert [event.reason for event in scan.events] == [DOWN.reason]
    model.mark(scan, 1)
    assert [[e.reason for e in model.scan(one).events] for one in films] == [[], [DOWN.reason]]
