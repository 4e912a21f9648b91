"""What a thing is: a detector's own labels, and the few kinds that they are sorted into."""

from typing import Literal, NamedTuple, get_args

# It is empty where no detector looked. Scans store a kind by its position here.
Kind = Literal["", "person", "bicycle", "vehicle", "animal", "bag", "other"]
KINDS: tuple[Kind, ...] = get_args(Kind)
LABEL_BYTES = 24  # of a label that is stored

# COCO's labels, and those that other common data sets have for the same things.
_LABELS: dict[Kind, str] = {
    "person": "person people pedestrian man woman boy girl child",
    "bicycle": "bicycle bike cyclist",
    "vehicle": "vehicle car truck bus van train boat motorcycle motorbike motor taxi tractor",
    "animal": "animal bird cat dog horse sheep cow elephant bear zebra giraffe deer fox",
    "bag": "bag backpack handbag suitcase luggage package parcel",
}
_KIND_OF = {label: kind for kind, labels in _LABELS.items() for label in labels.split()}


class Detection(NamedTuple):
    """What a detector found. Without a label, it is a place about which the detector was asked.

    The box is in fractions of the picture.
    """

    x: float
    y: float
    width: float
    height: float
    label: str = ""
    confidence: float = 0.0
    age_s: float = 0.0  # how long before its reading the picture was taken


def kind_of(label: str) -> Kind:
    return _KIND_OF.get(label.casefold(), "other")


def stored_label(label: str) -> bytes:
    return label.encode()[:LABEL_BYTES]


def label_from(stored: bytes) -> str:
    """Cutting it may have split a character."""
    return stored.decode(errors="ignore")
