"""What the templates of all pages have in common."""

import base64
import hashlib

from jinja2 import BaseLoader, Environment, StrictUndefined

from oddframe.report import wording


def templates(loader: BaseLoader) -> Environment:
    """Whatever goes into one of them stays text."""
    environment = Environment(
        loader=loader,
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
