"""Small files that stand for huge ones, through every door that takes YAML or a picture."""

import struct
import zipfile
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from oddframe.errors import FootageError, TableError
from oddframe.footage.decoding.frame_folder import FrameFolder
from oddframe.footage.frame import Geometry
from oddframe.learning.view import watched_area
from oddframe.live.config import read_config
from oddframe.model.preset import read_preset
from oddframe.research.datasets import ucsd

GEOMETRY = Geometry(64, 32, 10)


def doubling(first, form):
    lines = [f"k{n + 1}: &k{n + 1} " + form.replace("#", f"*k{n}") for n in range(40)]
    return "\n".join([f"k0: &k0 {first}", *lines])


YAML = {
    "aliases": (doubling("[1]", "[#, #, #, #, #, #]"), "20,000 values"),
    "merges": (doubling("{a: 1}", "{<<: [#, #, #, #, #, #, #, #, #]}"), "20,000 values"),
    "aliases as a key": (doubling("[1]", "{? [#, #, #, #, #, #] : 1}"), "20,000 values"),
    "aliases of long text": (f"a: &a {'x' * 9000}\nb: [{'*a, ' * 200}]", "or 1 MB"),
    "itself": ("a: &a {b: *a}", "holds itself"),
    "brackets": ("a: " + "[" * 100_000, "16 levels"),
    "indents": ("".join(" " * n + "a:\n" for n in range(1000)), "16 levels"),
    "depth by aliases": (doubling("[1]", "[#]"), "16 levels"),
    "values": ("a: [" + "1," * 21_000 + "]", "20,000 values"),
    "size": ("#" * 2**20 + "\n", "limit of 1 MB"),
    "long number": ("a: " + "1:" * 100_000 + "1", "10,000 characters"),
    "no number": ("a: 1\nb: !!int many", "not valid YAML at line 2"),
    "no date": ("a: !!timestamp 2026-13-45", "not valid YAML at line 1"),
    "no character": (r'a: "\UFFFFFFFF"', "not valid YAML at line 1"),
    "no text": ("a: \0", "not plain text"),
}


@pytest.mark.parametrize("read", [read_preset, read_config])
@pytest.mark.parametrize("name", YAML)
def test_yaml_past_a_limit_is_refused(tmp_path, read, name):
    text, cause = YAML[name]
    (tmp_path / "a.yaml").write_text(text, "utf-8")
    with pytest.raises(TableError, match=cause):
        read(tmp_path / "a.yaml")


def test_cameras_may_share_settings_by_an_alias(tmp_path):
    lines = ["cameras:", "  c: &usual {source: 'rtsp://camera.invalid/', timeout_s: 5}"]
    lines += [f"  c{n}: {{<<: *usual, source: 'rtsp://c{n}.invalid/'}}" for n in range(200)]
    (tmp_path / "a.yaml").write_text("\n".join(lines), "utf-8")
    last = read_config(tmp_path / "a.yaml").cameras["c199"]
    assert (str(last.source), last.timeout_s) == ("rtsp://c199.invalid", 5)


def claiming(kind, side):
    """A small picture whose header gives this size."""
    data = bytearray(cv2.imencode(f".{kind}", np.zeros((16, 16), np.uint8))[1])
    if kind == "png":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    elif kind == "jpg":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    elif kind == "bmp":
        struct.pack_into("<ii", data, 18, side, side)
    else:
        return data.replace(b"16 16", b"%d %d" % (side, side))
    return data


@pytest.mark.parametrize("side", [9000, 30_000])
@pytest.mark.parametrize("kind", ["png", "jpg", "bmp", "pgm"])
@pytest.mark.parametrize(
    "read",
    [
        lambda path: watched_area(GEOMETRY, [path]),
        lambda path: FrameFolder(path.parent, 10),
        lambda path: list(ucsd._mask_pictures(path.parent)),
    ],
    ids=["mask", "frame", "label"],
)
def test_a_picture_past_the_limit_is_refused_by_its_header(tmp_path, read, kind, side):
    path = tmp_path / f"1.{kind}"
    path.write_bytes(claiming(kind, side))
    with pytest.raises(FootageError, match=f"{side} x {side}, over the limit of 8192 x 8192"):
        read(path)


def test_packed_labels_past_the_limit_are_refused_by_their_header(tmp_path):
    header = {"descr": "|b1", "fortran_order": False, "shape": (200, 30_000, 30_000)}
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as packed, packed.open("masks.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(FootageError, match="over the limit"):
        ucsd._packed_masks(tmp_path / "a.npz")


def test_a_huge_file_is_not_read_as_a_mask(tmp_path):
    with (tmp_path / "a.png").open("wb") as file:
        file.truncate(601 * 2**20)
    with pytest.raises(FootageError, match="600 MB"):
        watched_area(GEOMETRY, [tmp_path / "a.png"])


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *((mode, "png") for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")),
        *(("1", kind) for kind in ("bmp", "tif", "pbm")),
        *(("L", kind) for kind in ("bmp", "tif", "pgm", "jpg", "webp", "gif")),
    ],
)
def test_a_mask_is_the_same_however_it_was_saved(tmp_path, mode, kind):
    white = np.zeros((32, 64), np.uint8)
    white[:16, :32] = 255
    if mode == "I;16":
        mask = Image.fromarray(white.astype(np.uint16) * 257)
    else:
        mask = Image.fromarray(white).convert(mode)
    mask.save(tmp_path / f"a.{kind}")
    assert np.array_equal(watched_area(GEOMETRY, [tmp_path / f"a.{kind}"]), white == 0)
