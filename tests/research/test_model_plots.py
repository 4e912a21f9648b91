from videos import write_video
from walkways import SIZE, STEMGAN, as_json, preset

from oddframe import api
from oddframe.demo.scene import render


def test_info_draws_the_loss_curves_and_the_error_curve(tmp_path):
    footage = write_video(tmp_path / "normal.mp4", render(16, size=SIZE))
    tiny = preset(tmp_path / "tiny.yaml", STEMGAN)
    api.learn(footage, preset=tiny, steps=2, remove_outliers=True).save(tmp_path / "model")
    listed = as_json("info", tmp_path / "model", "--out", tmp_path / "plots")["pictures"]
    assert listed == [str(path) for path in sorted((tmp_path / "plots").glob("*.png"))]
    assert {str(tmp_path / f"plots/{n}.png") for n in ("error-curve", "losses-stemgan")} <= {
        *listed
    }
