"""The video decoder that comes with a device, where PyAV can use it."""

from functools import cache

import av
from av.codec.hwaccel import HWAccel, hwdevices_available

from oddframe.devices import Device

_DECODERS = {"cuda": ["cuda"], "openvino": ["vaapi", "d3d11va"], "coreml": ["videotoolbox"]}


@cache
def hardware_decoder(device: Device) -> HWAccel | None:
    """None if the device has none that works here. FFmpeg decodes in software what it cannot."""
    for name in _DECODERS.get(device, ()):
        if name in hwdevices_available():
            try:
                av.CodecContext.create("h264", "r", HWAccel(name, allow_software_fallback=False))
            except (av.FFmpegError, NotImplementedError, RuntimeError):
                continue
            return HWAccel(name)
    return None


def lack_of_hardware(device: Device) -> str | None:
    """What to tell someone who chose the device, if video cannot be decoded on it."""
    if device not in _DECODERS or hardware_decoder(device):
        return None
    wanted = _DECODERS[device]
    built = [name for name in wanted if name in hwdevices_available()]
    cause = f"no {built[0]} decoder starts" if built else f"PyAV is built without {wanted[0]}"
    return f"Video is decoded on the CPU, since {cause} here."
