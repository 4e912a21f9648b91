"""Tiny written copies of the public data sets' layouts."""

import numpy as np
from judged import flags
from scipy.io import savemat
from videos import write_frames, write_video


def blank(count):
    return [np.zeros((16, 16), np.uint8)] * count


def video(path, count):
    return write_video(path, blank(count), codec="mpeg4", container="avi", b_frames=0)


def masks_of(text):
    masks = np.zeros((len(text), 16, 16), np.uint8)
    masks[flags(text), 2:8, 4:8] = 1
    return masks


def ucsd(folder, name="UCSDped2", lines=("2:3", "1:1", "1:2, 5:6"), present=(1, 3)):
    """Test clips of six frames, of which the first has masks."""
    root = folder / name
    write_frames(root / "Train/Train001", blank(4), "{:03}.tif")
    for number in present:
        write_frames(root / f"Test/Test{number:03}", blank(6), "{:03}.tif")
    write_frames(root / "Test/Test001_gt", 255 * masks_of(".##..."), "frame{:03}.bmp")
    text = "".join(f"TestVideoFile{{end+1}}.gt_frame = [{line}];\r\n" for line in lines)
    (root / f"Test/{name}.m").write_text("TestVideoFile = {};\r\n" + text)
    for litter in [".DS_Store", f"._{name}.m", "Test001/._001.tif"]:
        (root / "Test" / litter).write_bytes(b"\x00\x05\x16\xff")
    return root


def avenue(folder, labels=".##."):
    """Two archives unpacked side by side. A training and a test clip are both named 01."""
    root, demo = folder / "Avenue Dataset", folder / "ground_truth_demo"
    video(root / "training_videos/01.avi", 4)
    video(root / "testing_videos/01.avi", 4)
    video(demo / "testing_videos/1.avi", 4)
    cells = np.empty((1, len(labels)), object)
    for index, mask in enumerate(masks_of(labels)):
        cells[0, index] = mask
    (demo / "testing_label_mask").mkdir()
    savemat(demo / "testing_label_mask/1_label.mat", {"volLabel": cells})
    return root


def shanghaitech(folder):
    root = folder / "shanghaitech"
    for name in ["01_001", "01_002", "02_001", "13_001"]:
        video(root / f"training/videos/{name}.avi", 2)
    for kind in ["frame", "pixel"]:
        (root / f"testing/test_{kind}_mask").mkdir(parents=True)
    for name, text in [("01_0014", "..#"), ("02_0128", "#..")]:
        write_frames(root / f"testing/frames/{name}", blank(3), "{:03}.jpg")
        np.save(root / f"testing/test_frame_mask/{name}.npy", flags(text).astype(np.uint8))
        np.save(root / f"testing/test_pixel_mask/{name}.npy", masks_of(text))
    return root


def plain(root, labels="clip,first_frame,last_frame\na,2,3\n"):
    for name in ["normal/a", "test/a", "test/b"]:
        write_video(root / f"{name}.mp4", blank(6))
    (root / "labels.csv").write_text(labels)
    return root
