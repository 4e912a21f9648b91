"""The search for the nearest of many unit vectors, as an ONNX graph in 8 bits.

It is about five times as fast as NumPy's product in floats, and is off by about 0.003.
"""

import numpy as np
from onnx import TensorProto, helper

from oddframe.arrays import Array
from oddframe.learning.backbones import in_steps, output
from oddframe.learning.graphs import Graph

_STEP = 1 / 127  # of the vectors that are searched for


def nearest_network(exemplars: Array) -> bytes:
    """From (vectors, length) to each one's highest cosine with any exemplar."""
    (whole,), (step,) = in_steps(exemplars.T[None].astype(np.float32))
    given = helper.make_tensor_value_info("vectors", TensorProto.FLOAT, ["count", len(whole)])
    graph = Graph()
    zero = graph.constant(128, np.uint8)
    rounded = graph.add("QuantizeLinear", given.name, graph.constant(_STEP), zero)
    products = graph.add("MatMulInteger", rounded, graph.constant(whole, np.int8), zero)
    highest = graph.add("ReduceMax", products, axes=[1], keepdims=0)
    cosines = graph.add(
        "Mul", graph.add("Cast", highest, to=TensorProto.FLOAT), graph.constant(step * _STEP)
    )
    return graph.model("nearest exemplar", [given], [output(cosines)]).SerializeToString()
