"""With random weights, so that nothing is downloaded."""

import os
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from oddframe.errors import ModelError, OddframeError
from oddframe.learning import objects

PICTURE = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)


def extra(name):
    return pytest.importorskip(name, reason="needs the objects extra")


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torchvision", None)
    with pytest.raises(OddframeError, match=r"needs torchvision; .*pip install .*\[objects\]"):
        objects.MaskRcnn()


def test_the_hubs_telemetry_is_off():
    assert os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1"


def test_weights_that_cannot_be_fetched_name_the_cause(monkeypatch):
    def offline(*_, **__):
        raise OSError("no route\nand a long story")

    monkeypatch.setitem(sys.modules, "timm", Mock(create_model=offline))
    with pytest.raises(ModelError, match=r"\(no route\); connect"):
        objects.PretrainedFeatures()


def test_mask_rcnn_works_at_the_pictures_own_size_and_gives_fractions(monkeypatch):
    detection = extra("torchvision").models.detection
    torch.manual_seed(0)
    network = detection.maskrcnn_resnet50_fpn(
        weights_backbone=None, box_score_thresh=0, rpn_post_nms_top_n_test=10
    )
    sizes = []
    network.backbone.register_forward_pre_hook(lambda _, given: sizes.append(given[0].shape))
    monkeypatch.setattr(detection, "maskrcnn_resnet50_fpn", lambda **_: network)
    boxes = np.array([found[:4] for found in objects.MaskRcnn()(PICTURE)])
    assert sizes == [(1, 3, 64, 96)]
    assert len(boxes)
    assert boxes.min() >= 0
    assert (boxes[:, :2] + boxes[:, 2:]).max() <= 1 + 1e-6


def test_the_pretrained_encoder_gives_one_vector_for_a_picture(monkeypatch):
    timm = extra("timm")
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **more: create(name, **more))
    assert objects.PretrainedFeatures()(PICTURE).shape == (512,)
