"""Templates of pages that open from disk."""

import base64
import hashlib

from jinja2 import Environment, PackageLoader, StrictUndefined

from oddframe.report import wording


def templates(package: str) -> Environment:
    """Those in the package's assets. Whatever goes into one stays text."""
    environment = Environment(
        loader=PackageLoader(package, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=wording.counted, duration=wording.duration, digest=_digest)
    return environment


def _digest(text: str) -> str:
    """How a Content-Security-Policy names the one script or style that it allows."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
