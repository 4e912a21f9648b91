"""A fitted support vector machine as plain arrays, so that running it needs only NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from oddframe.arrays import Array
from oddframe.errors import ModelError

DEGREES = {"linear": 1, "quadratic": 2, "cubic": 3}
KERNELS = (*DEGREES, "gaussian")

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Svm:
    """The kernels are (1 + x.y / scale²) ** degree and exp(-|x - y|² / scale²)."""

    kernel: str
    scale: float
    # Features are brought to [0, 1] by `low` and `span`, clipped, and then moved by `centre`.
    low: Array
    span: Array
    centre: Array
    vectors: Array  # (support vectors, features)
    weights: Array
    bias: float

    def decide(self, features: Array) -> Array:
        """A value for each row: above 0 is abnormal, and NaN means that a feature was NaN."""
        rows = np.asarray(features, float)
        if rows.ndim != 2 or rows.shape[1] != len(self.low):
            raise ValueError(f"Expected rows of {len(self.low)} features, not {rows.shape}.")
        rows = to_unit_range(rows, self.low, self.span) - self.centre
        chunks = np.array_split(rows, 1 + len(rows) * len(self.vectors) // _CELLS_AT_ONCE)
        return np.concatenate([self._kernel(chunk) @ self.weights for chunk in chunks]) + self.bias

    def to_arrays(self) -> dict[str, Array]:
        """Arrays that an .npz holds without pickling."""
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Svm":
        def numbers(name: str, *shape: int) -> Array:
            value = np.asarray(arrays.get(name, "missing"))
            if value.dtype.kind != "f" or value.shape != shape or not np.isfinite(value).all():
                raise _damaged(name)
            if not value.size or (name in ("scale", "span") and value.min() <= 0):
                raise _damaged(name)
            return value.astype(float)

        kernel = str(arrays.get("kernel"))
        if kernel not in KERNELS:
            raise _damaged("kernel")
        width, count = np.size(arrays.get("low", ())), np.size(arrays.get("weights", ()))
        return cls(
            kernel=kernel,
            scale=float(numbers("scale")),
            low=numbers("low", width),
            span=numbers("span", width),
            centre=numbers("centre", width),
            weights=numbers("weights", count),
            vectors=numbers("vectors", count, width),
            bias=float(numbers("bias")),
        )

    def _kernel(self, rows: Array) -> Array:
        products = rows @ self.vectors.T
        if self.kernel in DEGREES:
            return (1 + products / self.scale**2) ** DEGREES[self.kernel]
        distances = np.square(rows).sum(1)[:, None] + np.square(self.vectors).sum(1) - 2 * products
        return np.exp(-distances / self.scale**2)


def to_unit_range(rows: Array, low: Array, span: Array) -> Array:
    """Clipped, because far from its training rows a kernel's verdict is arbitrary."""
    return np.clip((rows - low) / span, 0, 1)


def _damaged(name: str) -> ModelError:
    return ModelError(
        f"The model's SVM is damaged ({name} is missing or wrong); restore it from a copy."
    )
