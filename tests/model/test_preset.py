import pytest

from oddframe.errors import TableError, UsageError
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Probe
from oddframe.model.preset import built_in_presets, read_preset


@pytest.mark.parametrize("name", built_in_presets())
def test_each_built_in_preset_reads(name):
    assert read_preset(name).name == name


def test_a_file_from_a_windows_editor_reads_like_a_plain_one(tmp_path):
    text = "side: 128\npredictors:\n  - kind: motion\n"
    (tmp_path / "mine.yaml").write_text(text)
    plain = read_preset(tmp_path / "mine.yaml")
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read_preset(tmp_path / "mine.yaml") == plain


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sied: 128\npredictors: [{kind: motion}]", "sied is not a setting"),
        ("side: 64\nside: 128\npredictors: [{kind: motion}]", "line 2 gives side again"),
        ("predictors: [{kind: motion}, {kind: motion}]", "same channel"),
        ("predictors: !!python/name:os.system", "not valid YAML"),
        ("", "keys and values"),
    ],
)
def test_a_wrong_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(TableError, match=cause):
        read_preset(tmp_path / "mine.yaml")


def test_an_unknown_name_lists_the_known():
    with pytest.raises(UsageError, match="default"):
        read_preset("stem-gan")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ((1920, 1080, 1, 25), (256, 144, 25 / 3)),
        ((1080, 1920, 1, 30), (144, 256, 10)),
        ((704, 576, 16 / 11, 15), (256, 144, 7.5)),
        ((128, 64, 1, 5), (128, 64, 5)),
    ],
)
def test_a_model_sees_the_display_shape_and_never_more_than_the_source_has(source, expected):
    assert read_preset("default").geometry(Probe(*source, 60, "timestamps")) == Geometry(*expected)
