"""Reading detectors in their several layouts, and refusing what is none."""

import json
import os
import pickle

import numpy as np
import pytest
from onnx import TensorProto, helper
from stand_in_detector import COLOURS, LABELS, LAYOUTS, write_detector

from oddframe.api.detectors import open_detector
from oddframe.errors import ModelError
from oddframe.learning.graphs import Graph

PICTURE = np.full((120, 200, 3), 90, np.uint8)
PICTURE[30:90, 20:50], PICTURE[60:96, 100:180] = COLOURS["person"], COLOURS["truck"]
BOXES = {"person": (0.1, 0.25, 0.15, 0.5), "truck": (0.5, 0.5, 0.4, 0.3)}


def found_by(path):
    return {one.label: one[:4] for one in open_detector(str(path))(PICTURE)}


@pytest.mark.parametrize("size", [None, (160, 160)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_labels_and_boxes_in_fractions(tmp_path, layout, size):
    found = found_by(write_detector(tmp_path / "a.onnx", layout, size))
    assert found == {label: pytest.approx(box, abs=0.025) for label, box in BOXES.items()}


@pytest.mark.parametrize(
    ("layout", "classes", "labels"),
    [(layout, 80, {"person", "bicycle"}) for layout in LAYOUTS[1:]]
    + [("detr", 91, {"-", "person"})],
)
def test_a_detector_without_labels_has_those_of_coco(tmp_path, layout, classes, labels):
    path = write_detector(tmp_path / "a.onnx", layout, labels=None, classes=classes)
    assert found_by(path).keys() == labels


def test_labels_can_be_in_a_config_beside_it(tmp_path):
    write_detector(tmp_path / "onnx/model.onnx", "detr", labels=None)
    config = json.dumps({"id2label": dict(enumerate(LABELS))})
    (tmp_path / "config.json").write_text(config, encoding="utf-8-sig")
    assert found_by(tmp_path).keys() == BOXES.keys()


def test_a_worker_process_gets_the_same_detector(tmp_path):
    detector = open_detector(str(write_detector(tmp_path / "a.onnx")))
    sent = pickle.loads(pickle.dumps(detector))
    assert (sent(PICTURE), sent.digest) == (detector(PICTURE), detector.digest)


def passing_on(*shape, element=TensorProto.FLOAT):
    graph = Graph()
    values = ("picture", graph.add("Identity", "picture"))
    given, result = ([helper.make_tensor_value_info(name, element, shape)] for name in values)
    return graph.model("no detector", given, result).SerializeToString()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an ONNX file"),
        (b"PK\x03\x04 as PyTorch saves", "not an ONNX file"),
        (passing_on(1, 3, 64, 64), r"gives \(1, 3, 64, 64\), which is no layout"),
        (passing_on(1, 64, 64, 3, element=TensorProto.UINT8), r"takes tensor\(uint8\)"),
        (passing_on(1, 3, 50_000, 50_000), "takes pictures of 50000 x 50000"),
    ],
    ids=["empty", "pytorch", "no boxes", "channels last", "huge"],
)
def test_a_file_that_is_no_detector_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "a.onnx").write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        open_detector(str(tmp_path / "a.onnx"))


def test_unknown_classes_and_unreadable_labels_are_refused(tmp_path):
    path = write_detector(tmp_path / "a.onnx", labels=None)
    with pytest.raises(ModelError, match="how to give labels"):
        open_detector(str(path))
    for text, cause in ('{"id2label": 3}', "labels that cannot be read"), ("[1,", "as JSON"):
        (tmp_path / "config.json").write_text(text, encoding="utf-8")
        with pytest.raises(ModelError, match=cause):
            open_detector(str(path))


@pytest.mark.parametrize("name", ["models/yolo.onnx", "yolo", "a\0b"])
def test_a_missing_file_is_not_taken_for_a_name_on_the_hub(name):
    with pytest.raises(ModelError, match="Cannot read the detector"):
        open_detector(name)


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(ModelError, match="holds no detector"):
        open_detector(str(tmp_path))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "a.onnx")
    with pytest.raises(ModelError, match="not an ONNX file"):
        open_detector(str(tmp_path / "a.onnx"))
