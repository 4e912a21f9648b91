"""A tiny object detector that goes by colour, in each of the layouts that oddframe reads."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from oddframe.learning.graphs import Graph

LABELS = ["person", "truck", "suitcase"]  # for what is pure red, green and blue
COLOURS = {"person": (255, 0, 0), "truck": (0, 255, 0), "suitcase": (0, 0, 255)}
LAYOUTS = ["detr", "rt-detr", "yolov8", "yolov5", "yolo-end-to-end"]


def write_detector(path, layout="yolov8", size=None, labels=LABELS, classes=3):
    """It gives one box for each colour, around all that has it. `size` is width and height."""
    graph = Graph()
    add, constant = graph.add, graph.constant

    def joined(*parts):
        return add("Concat", *parts, axis=2)

    def widened(values, fill):
        return joined(values, constant(np.full((1, 3, classes - 3), fill)))

    picture = "picture"
    if layout in ("detr", "rt-detr") and classes != 80:
        mean, spread = np.reshape([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], (2, 3, 1, 1))
        picture = add("Add", add("Mul", picture, constant(spread)), constant(mean))
    others = add("Sub", add("ReduceSum", picture, constant([1], np.int64)), picture)
    pure = add("Greater", add("Sub", picture, others), constant(0.7))
    pure = add("Cast", pure, to=TensorProto.FLOAT)
    (left, right, width), (top, bottom, height) = (_extent(graph, pure, axis) for axis in (2, 3))
    found = add("ReduceMax", add("ReduceMax", pure, axes=[3], keepdims=0), axes=[2])
    scores = add("Mul", found, constant(0.95 * np.eye(3)))
    low, high = joined(left, top), joined(right, bottom)
    centred = joined(add("Mul", add("Add", low, high), constant(0.5)), add("Sub", high, low))
    if layout in ("detr", "rt-detr"):
        logits = widened(add("Sub", add("Mul", scores, constant(20)), constant(10)), -10)
        nothing = [constant(np.zeros((1, 3, 1)))] * (layout == "detr")
        whole = joined(width, height, width, height)
        outputs = [joined(logits, *nothing), add("Div", centred, whole)]
    elif layout == "yolov8":
        outputs = [add("Transpose", joined(centred, widened(scores, 0)), perm=[0, 2, 1])]
    elif layout == "yolov5":
        outputs = [joined(centred, found, widened(scores, 0))]
    else:
        outputs = [joined(low, high, found, constant(np.arange(3).reshape(1, 3, 1)))]
    shape = [1, 3, *(size[::-1] if size else ("height", "width"))]
    model = graph.model(
        layout,
        [helper.make_tensor_value_info("picture", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
    )
    if labels:
        helper.set_model_props(model, {"names": str(dict(enumerate(labels)))})
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path


def _extent(graph, pure, across):
    """The first and the last edge along the other axis, and its length, each as (1, 3, 1)."""
    add, constant = graph.add, graph.constant
    there = add("ReduceMax", pure, axes=[across], keepdims=0)
    ones = add("Add", add("Mul", there, constant(0)), constant(1))
    forth, back = (add("CumSum", ones, constant(2, np.int64), reverse=way) for way in (0, 1))
    last, from_the_end, length = (
        add("ReduceMax", values, axes=[2])
        for values in (add("Mul", there, forth), add("Mul", there, back), forth)
    )
    return add("Sub", length, from_the_end), last, length
