import pytest
from matplotlib.figure import Figure


@pytest.fixture(scope="module", autouse=True)
def _rough_plots():
    """Every plot is still drawn and saved, but not laid out, which is most of a run's time.

    tests/evaluation draws them in full.
    """
    savefig = Figure.savefig

    def rough(figure, path, **options):
        figure.set_layout_engine(None)
        for axes in figure.axes:
            axes.set_axis_off()
        savefig(figure, path, **options | {"dpi": 20})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", rough)
        yield
