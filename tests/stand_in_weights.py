"""A narrow ResNet-18 with random weights, whose features still tell one look from another."""

import numpy as np
from safetensors.numpy import save_file

WIDTHS = 16, 64, 128


def resnet_weights():
    rng, weights = np.random.default_rng(0), {}

    def convolution(name, norm, inputs, outputs, side):
        spread = np.sqrt(2 / (inputs * side * side))
        kernel = rng.normal(0, spread, (outputs, inputs, side, side))
        # Without their means, the kernels answer to patterns and not to brightness.
        weights[f"{name}.weight"] = kernel - kernel.mean(axis=(1, 2, 3), keepdims=True)
        for part, middle in ("weight", 1), ("bias", 0), ("running_mean", 0), ("running_var", 1):
            weights[f"{norm}.{part}"] = rng.normal(middle, 0.02, outputs)

    inputs = WIDTHS[0]
    convolution("conv1", "bn1", 3, inputs, 7)
    for stage, width in enumerate(WIDTHS, 1):
        for block in f"layer{stage}.0", f"layer{stage}.1":
            convolution(f"{block}.conv1", f"{block}.bn1", inputs, width, 3)
            convolution(f"{block}.conv2", f"{block}.bn2", width, width, 3)
            if inputs != width:
                convolution(f"{block}.downsample.0", f"{block}.downsample.1", inputs, width, 1)
            inputs = width
    return {name: values.astype(np.float32) for name, values in weights.items()}


def write_weights(folder):
    save_file(resnet_weights(), folder / "model.safetensors")
    return folder
