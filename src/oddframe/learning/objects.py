"""Other people's pretrained networks, from the `objects` extra: Mask R-CNN and an encoder.

Their weights are downloaded on first use. Pictures never leave the machine.
"""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import numpy as np
import torch
from torch import Tensor

from oddframe.arrays import Array, Picture
from oddframe.devices import Device
from oddframe.errors import ModelError
from oddframe.extras import require
from oddframe.learning.device import torch_device
from oddframe.predictors.imaging import resized
from oddframe.predictors.kinds import Detection
from oddframe.predictors.object_detector import standardised

# Read once, when the hub's client loads.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

RESNET = "resnet18.a1_in1k"
CONFIDENCE = 0.7


class MaskRcnn:
    """The multi-channel paper's detector. Its boxes are used whatever their class."""

    def __init__(self, device: Device = "cpu") -> None:
        detection = _extra("torchvision").models.detection
        with _downloading("Mask R-CNN"):
            self._network = detection.maskrcnn_resnet50_fpn(
                weights="COCO_V1", progress=False, box_score_thresh=CONFIDENCE
            ).eval()
        self._network.roi_heads.mask_roi_pool = None  # Only the boxes are used.
        self._device = torch_device(device, large=True)
        self._network.to(self._device)

    @torch.inference_mode()
    def __call__(self, picture: Picture) -> list[Detection]:
        height, width = picture.shape[:2]
        self._network.transform.min_size = (min(height, width),)  # or it would enlarge to 800
        (found,) = self._network([_planes(picture).to(self._device)])
        corners = found["boxes"].cpu().double().numpy()
        low, high = np.split(corners / [width, height, width, height], 2, axis=1)
        return [Detection(*box) for box in np.hstack([low, high - low]).tolist()]


class PretrainedFeatures:
    """ResNet-18's 512 pooled features, as learned on ImageNet."""

    def __init__(self) -> None:
        timm = _extra("timm")
        with _downloading(RESNET):
            self._network = timm.create_model(RESNET, pretrained=True, num_classes=0).eval()

    @torch.inference_mode()
    def __call__(self, picture: Picture) -> Array:
        return self._network(torch.tensor(standardised(resized(picture, (224, 224)))))[0].numpy()


def _planes(picture: Picture) -> Tensor:
    return torch.tensor(picture).permute(2, 0, 1) / 255


def _extra(name: str) -> Any:
    require("objects", name)
    return importlib.import_module(name)


@contextmanager
def _downloading(name: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # PyTorch announces a download where results go.
            yield
    except OSError as error:
        raise ModelError(
            f"Cannot get the weights of {name} ({str(error).strip().splitlines()[0][:120]}); "
            "connect to the internet for the first run."
        ) from error
