"""The device that PyTorch works on. It is imported only if the answer needs it."""

from oddframe.devices import Device, check_name
from oddframe.errors import OddframeError


def torch_device(device: Device, *, large: bool = False) -> str:
    """The name of the device for a network. Fails if `cuda` is asked for and there is none."""
    check_name(device)
    if not (device == "cuda" or (device == "auto" and large)):
        return "cpu"
    trouble = _cuda_trouble()
    if trouble and device == "cuda":
        raise OddframeError(f"PyTorch cannot use a GPU ({trouble}); use --device cpu.")
    return "cpu" if trouble else "cuda"


def _cuda_trouble() -> str | None:
    import torch

    if not torch.version.cuda:
        return f"{torch.__version__} is built without CUDA"
    try:  # A card that is too old for this build is listed, and fails only on use.
        torch.ones(1, device="cuda").add_(1).item()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0]
    return None
