"""Names for the arrays that pass between the parts."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs return arrays of unknown type, so these aliases document rather than enforce.
Array: TypeAlias = NDArray[Any]
Picture: TypeAlias = NDArray[Any]  # uint8, (height, width, 3) RGB or (height, width) grey
Map: TypeAlias = NDArray[Any]  # float32, (rows, columns), covering the whole picture
Flags: TypeAlias = NDArray[np.bool_]
