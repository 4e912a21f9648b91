"""Frames' features laid out on a plane, by PCA and by t-SNE."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from oddframe.arrays import Array
from oddframe.errors import FootageTooShort

MOST_GROUPS = 10  # colours that can be told apart
LEAST_FRAMES = 5
_COMPONENTS = 50  # what t-SNE starts from, as its authors advise
_MARKERS = "o^sDv"  # so that groups differ in more than colour


@dataclass(frozen=True)
class Embedding:
    """A row of two coordinates for each frame."""

    pca: Array
    tsne: Array
    explained_percent: list[float]  # of the variance, by the two principal components


def embed(features: Array) -> Embedding:
    if len(np.unique(features, axis=0)) < LEAST_FRAMES:
        raise FootageTooShort(
            f"The footage has fewer than {LEAST_FRAMES} frames that differ; add more recordings."
        )
    pca = PCA(min(_COMPONENTS, *features.shape), random_state=0)
    components = pca.fit_transform(features)
    tsne = TSNE(perplexity=min(30, (len(features) - 1) / 3), random_state=0)
    return Embedding(
        components[:, :2],
        tsne.fit_transform(components / components.std()),
        [round(100 * share, 1) for share in pca.explained_variance_ratio_[:2].tolist()],
    )


def plot_embedding(embedding: Embedding, groups: Sequence[str], folder: Path) -> None:
    """Write pca.png and tsne.png. `groups` names each frame's colour."""
    components = [
        f"Component {n} ({share:g}% of the variance)"
        for n, share in enumerate(embedding.explained_percent, 1)
    ]
    _scatter(embedding.pca, groups, "PCA", components, folder / "pca.png")
    _scatter(embedding.tsne, groups, "t-SNE", ["", ""], folder / "tsne.png")


def _scatter(
    points: Array, groups: Sequence[str], title: str, labels: Sequence[str], path: Path
) -> None:
    figure = Figure(figsize=(6.4, 6), layout="constrained")
    axes = figure.add_subplot()
    names = list(dict.fromkeys(groups))
    drawn = [
        axes.scatter(
            points[np.equal(groups, name), 0],
            points[np.equal(groups, name), 1],
            s=16,
            alpha=0.7,
            linewidths=0,
            marker=_MARKERS[n % len(_MARKERS)],
        )
        for n, name in enumerate(names)
    ]
    axes.set(title=f"{title} of {len(points)} frames", xlabel=labels[0], ylabel=labels[1])
    axes.set(xticks=[], yticks=[])
    legend = figure.legend(drawn, names, loc="outside lower center", ncols=2, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)  # a path may hold dollar signs
    figure.savefig(path, dpi=110)
