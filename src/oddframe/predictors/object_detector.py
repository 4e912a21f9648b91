"""Running an object detector from an ONNX file, in the usual output layouts of DETR and YOLO."""

import ast
import hashlib
import math
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.errors import ModelError
from oddframe.predictors.imaging import resized
from oddframe.predictors.kinds import Detection
from oddframe.predictors.runtime import OnnxNetwork

CANVAS = 448, 288  # for a network that takes any size. DETR misplaces boxes in much less.
BLANK = 114  # the grey that detectors are trained to see around a picture
LARGEST_SIDE = 2048
MOST_DETECTIONS = 100

# A softmax over the classes gives far higher numbers than a sigmoid for each.
_SURE_OF_SOFTMAX, _SURE_OF_SIGMOID = 0.7, 0.35
_LARGEST_USEFUL_SIDE = 1333  # Detectors are trained on no larger pictures.
_SAME_THING = 0.6  # intersection over union
_IMAGENET = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
# COCO's labels by their ids, of which eleven are unused.
_COCO = (
    "-,person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,-,"
    "stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,-,"
    "backpack,umbrella,-,-,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,"
    "baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,-,wine glass,cup,fork,"
    "knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,"
    "couch,potted plant,bed,-,dining table,-,-,toilet,-,tv,laptop,mouse,remote,keyboard,cell phone,"
    "microwave,oven,toaster,sink,refrigerator,-,book,clock,vase,scissors,teddy bear,hair drier,"
    "toothbrush"
)
_COCO_91 = _COCO.split(",")
_COCO_80 = [label for label in _COCO_91 if label != "-"]

# Rows of x, y, width and height in fractions, each row's class, and its confidence.
_Candidates = tuple[Array, Array, Array]


class ObjectDetector:
    """Safe to call from several threads. Making one raises ModelError if it cannot be used.

    `config` has the keys of the config.json and preprocessor_config.json that came with it.
    """

    def __init__(self, name: str, graph: bytes, config: Mapping[str, Any] | None = None) -> None:
        self.name, self._graph = name, graph
        self._opening = threading.Lock()
        self._opened: OnnxNetwork | None = None
        config = config or {}
        try:
            self.canvas, self._type = self._input()
            self._takes_any_size = not any(_fixed(n, 0) for n in self._network.inputs[0].shape[2:])
            self._labels = _labels(self._network.metadata.get("names") or config.get("id2label"))
            self._standardised = False
            self._decode = self._layout(self._run(np.full((*self.canvas[::-1], 3), BLANK, "u1")))
        except _Unsuitable as cause:
            raise ModelError(f"The detector {name} {cause}.") from None
        except Exception as error:  # ONNX Runtime's own errors have no common base.
            raise ModelError(
                f"The detector {name} is not an ONNX file that can be run by itself "
                f"({str(error).strip().splitlines()[0][-120:]}); export it again, as one file."
            ) from error
        # Those that follow RT-DETR have COCO's 80 classes, and take plain values from 0 to 1.
        usually = self._decode is not _detr_sigmoid or len(self._labels) != len(_COCO_80)
        self._standardised = self._decode in _DETR and bool(config.get("do_normalize", usually))

    def __getstate__(self) -> dict[str, Any]:
        """A worker process opens the network for itself."""
        return vars(self) | {"_opened": None, "_opening": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _opening=threading.Lock())

    @cached_property
    def digest(self) -> str:
        told = f"{self._labels} {self._standardised}".encode()
        return hashlib.sha256(hashlib.sha256(self._graph).digest() + told).hexdigest()[:16]

    def __call__(self, picture: Picture) -> list[Detection]:
        """From an RGB picture of any size. The surest come first."""
        (width, height), (rows, columns) = self.canvas, picture.shape[:2]
        if self._takes_any_size:
            zoom = min(1.0, _LARGEST_USEFUL_SIDE / max(rows, columns))
            width, height = (32 * math.ceil(side * zoom / 32) for side in (columns, rows))
        zoom = min(width / columns, height / rows)
        size = max(1, round(columns * zoom)), max(1, round(rows * zoom))
        canvas = np.full((height, width, 3), BLANK, np.uint8)
        canvas[: size[1], : size[0]] = resized(picture, size)
        outputs = [output[0].astype(np.float32) for output in self._run(canvas)]
        boxes, classes, sureness = self._decode(outputs, len(self._labels), (width, height))
        boxes = boxes * np.tile([width / size[0], height / size[1]], 2)
        least = _SURE_OF_SOFTMAX if self._decode is _detr_softmax else _SURE_OF_SIGMOID
        usable = (sureness >= least) & np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > 0).all(1)
        usable &= (classes >= 0) & (classes < len(self._labels))
        boxes, classes, sureness = boxes[usable], classes[usable], sureness[usable]
        kept = cv2.dnn.NMSBoxesBatched(
            boxes.tolist(), sureness.tolist(), classes.tolist(), 0.0, _SAME_THING
        )
        return [
            Detection(*boxes[n].tolist())._replace(
                label=self._labels[classes[n]], confidence=float(sureness[n])
            )
            for n in kept[:MOST_DETECTIONS]
        ]

    @property
    def _network(self) -> OnnxNetwork:
        with self._opening:
            self._opened = self._opened or OnnxNetwork(self._graph)
            return self._opened

    def _input(self) -> tuple[tuple[int, int], Any]:
        first, *more = self._network.inputs
        if (
            len(first.shape) != 4
            or first.type not in _INPUT_TYPES
            or _fixed(first.shape[1], 3) != 3
        ):
            raise _Unsuitable(
                f"takes {first.type} of shape {first.shape}; give one that takes a picture as "
                "floats of shape (1, 3, height, width)"
            )
        if others := [given.name for given in more if given.name != "pixel_mask"]:
            raise _Unsuitable(f"also wants {others[0]}; export it with the picture as its input")
        size = _fixed(first.shape[3], CANVAS[0]), _fixed(first.shape[2], CANVAS[1])
        if not 32 <= min(size) <= max(size) <= LARGEST_SIDE:
            raise _Unsuitable(
                f"takes pictures of {size[0]} x {size[1]}; give one for 32 to {LARGEST_SIDE} pixels"
            )
        return size, _INPUT_TYPES[first.type]

    def _run(self, canvas: Picture) -> list[Array]:
        planes = standardised(canvas) if self._standardised else _planes(canvas / np.float32(255))
        masks = [
            np.ones((1, *map(_fixed, given.shape[1:], canvas.shape[:2])), np.int64)
            for given in self._network.inputs[1:]
        ]
        return self._network(planes.astype(self._type, copy=False), *masks)

    def _layout(self, outputs: list[Array]) -> "_Decoder":
        """Without labels of its own, it has COCO's if the number of classes agrees."""
        shapes = [output.shape[1:] for output in outputs if output.ndim == 3 and len(output) == 1]
        for labels in [self._labels] if self._labels else [_COCO_80, _COCO_91]:
            if len(shapes) == len(outputs) and (decode := _decoder(shapes, len(labels))):
                self._labels = labels
                return decode
        classes = f"its {len(self._labels)} labels" if self._labels else "COCO's classes"
        raise _Unsuitable(
            f"gives {' and '.join(str(output.shape) for output in outputs)}, which is no layout of "
            f"DETR or YOLO for {classes}; docs/names.md lists the layouts, and how to give labels"
        )


def standardised(picture: Picture) -> Array:
    """As ImageNet's pictures were, and as (1, 3, height, width)."""
    return _planes((picture / np.float32(255) - _IMAGENET[0]) / _IMAGENET[1])


class _Unsuitable(Exception):
    """Its text follows the detector's name."""


def _planes(picture: Array) -> Array:
    return np.ascontiguousarray(picture.transpose(2, 0, 1)[None])


def _fixed(length: object, otherwise: int) -> int:
    return length if isinstance(length, int) and length > 0 else otherwise


def _labels(given: Any) -> list[str]:
    """From a list, a mapping by class, or either as the text that exporters write."""
    if not given:
        return []
    with suppress(ValueError, TypeError, SyntaxError, AttributeError):
        given = ast.literal_eval(given) if isinstance(given, str) else given
        pairs = enumerate(given) if isinstance(given, list) else given.items()
        labels = {int(number): str(label).strip() for number, label in pairs}
        if 0 <= min(labels) <= max(labels) < 100_000:
            return [labels.get(number) or "-" for number in range(max(labels) + 1)]
    raise _Unsuitable('has labels that cannot be read; give them as {"0": "person", "1": "car"}')


def _from_centres(boxes: Array) -> Array:
    return np.hstack([boxes[:, :2] - boxes[:, 2:4] / 2, boxes[:, 2:4]])


def _best(boxes: Array, scores: Array) -> _Candidates:
    return _from_centres(boxes), scores.argmax(axis=1), scores.max(axis=1)


def _logits_and_boxes(outputs: list[Array], classes: int) -> tuple[Array, Array]:
    """They come in either order. With four columns each, it is that of transformers."""
    first, second = outputs[:2]
    return (first, second) if second.shape[1] == 4 else (second, first)


def _detr_softmax(outputs: list[Array], classes: int, size: tuple[int, int]) -> _Candidates:
    """The last class is "nothing"."""
    logits, boxes = _logits_and_boxes(outputs, classes)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return _best(boxes, (odds / odds.sum(axis=1, keepdims=True))[:, :classes])


def _detr_sigmoid(outputs: list[Array], classes: int, size: tuple[int, int]) -> _Candidates:
    logits, boxes = _logits_and_boxes(outputs, classes)
    return _best(boxes, (1 + np.tanh(logits / 2)) / 2)


def _yolo_columns(outputs: list[Array], classes: int, size: tuple[int, int]) -> _Candidates:
    rows = outputs[0].T
    return _best(rows[:, :4] / np.tile(size, 2), rows[:, 4:])


def _yolo_rows(outputs: list[Array], classes: int, size: tuple[int, int]) -> _Candidates:
    """Rows of six are corners, confidence and class, unless the last is one class's score."""
    rows = outputs[0]
    if rows.shape[1] > 6 or (classes == 1 and rows[:, 5].any()):
        return _best(rows[:, :4] / np.tile(size, 2), rows[:, 4:5] * rows[:, 5:])
    boxes = np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]]) / np.tile(size, 2)
    return boxes, np.nan_to_num(rows[:, 5]).astype(int), rows[:, 4]


_Decoder = Callable[[list[Array], int, tuple[int, int]], _Candidates]
_DETR = _detr_softmax, _detr_sigmoid


def _decoder(shapes: list[tuple[int, ...]], classes: int) -> _Decoder | None:
    if len(shapes) == 1:
        ((rows, columns),) = shapes
        if rows == 4 + classes:
            return _yolo_columns
        return _yolo_rows if columns in (6, 5 + classes) else None
    for logits, boxes in (shapes[:2], shapes[1::-1]) if shapes else ():
        if boxes == (logits[0], 4) and logits[1] in (classes, classes + 1):
            return _detr_sigmoid if logits[1] == classes else _detr_softmax
    return None
