"""The one way in which YAML is read: within limits, and with errors that quote no value."""

from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import yaml
from pydantic import ValidationError

from oddframe.errors import TableError

LARGEST_BYTES = 2**20
MOST_VALUES = 20_000
MOST_LEVELS = 16
LONGEST_VALUE = 10_000


def read_yaml(path: Path, *, as_text: bool = False) -> Any:
    """`as_text` leaves values as typed: the password 0123 is not 83, and `off` is not False."""
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_BYTES + 1)
        if len(data) > LARGEST_BYTES:
            raise _Refused("it is over the limit of 1 MB; check the path")
        loader = (_TextLoader if as_text else _Loader)(data)
        return loader.get_single_data()
    except OSError as error:
        cause = f"it cannot be read ({error.strerror}); check that you may read it"
    except _Refused as error:
        cause = str(error)
    except yaml.reader.ReaderError:
        cause = "it is not plain text in UTF-8; save it as that"
    except yaml.MarkedYAMLError as error:  # Its own text quotes the line, password and all.
        cause = _invalid(error.problem_mark or loader.get_mark())
    except (ValueError, OverflowError):  # from an escape such as "\UFFFFFFFF"
        cause = _invalid(loader.get_mark())
    raise TableError(f"{path}: {cause}.")


def complaint(error: ValidationError) -> str:
    """What is wrong with the values of a file, by their key."""
    # A misspelt key is also a missing one, and the spelling is the better clue.
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = ".".join(str(part) for part in first["loc"] if part != "[key]")
    cause = first["msg"].removeprefix("Value error, ").rstrip(".")
    if first["type"] == "extra_forbidden":
        return f"{key} is not a setting; check its spelling and how far it is indented"
    if first["type"] == "missing":
        return f"{key} is missing; add it"
    if first["type"] in ("model_type", "dict_type"):
        return f"{key} must hold keys and values, each on an indented line as `key: value`"
    return f"{key} is wrong: {cause[0].lower()}{cause[1:]}" if key else cause


def _invalid(mark: Any) -> str:
    return (
        f"it is not valid YAML at line {mark.line + 1}; use plain spaces, not tabs or no-break "
        "spaces, indent evenly, and put single quotes around a value that has special characters"
    )


class _Refused(Exception):
    pass


class _Extent(NamedTuple):
    """What a node amounts to with its aliases written out."""

    values: int
    characters: int
    levels: int


class _Loader(yaml.SafeLoader):
    """Counts as it parses, since a few hundred bytes of aliases can stand for billions."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._extents: dict[yaml.Node, _Extent] = {}  # of the nodes that have ended
        self._values = self._characters = self._level = self._deepest = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            node: Any = super().compose_node(parent, index)
            if node not in self._extents:
                raise _Refused(f"the value at line {line} holds itself; check its aliases")
            self._count(self._extents[node], line)
            return node
        length = len(event.value) if isinstance(event, yaml.ScalarEvent) else 0
        if length > LONGEST_VALUE:
            raise _Refused(
                f"the value at line {line} is over the limit of {LONGEST_VALUE:,} characters; "
                "check the path, and that each quote is closed"
            )
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        self._count(_Extent(1, length, 1), line)
        self._level += 1
        node = super().compose_node(parent, index)
        self._level -= 1
        self._extents[node] = _Extent(
            self._values - values, self._characters - characters, self._deepest - self._level
        )
        self._deepest = max(deepest, self._deepest)
        if isinstance(node, yaml.MappingNode):
            _check_keys_differ(node)
        return node

    def _count(self, extent: _Extent, line: int) -> None:
        self._values += extent.values
        self._characters += extent.characters
        self._deepest = max(self._deepest, self._level + extent.levels)
        if self._deepest > MOST_LEVELS:
            raise _Refused(
                f"line {line} is nested beyond the limit of {MOST_LEVELS} levels; "
                "check its brackets and indents"
            )
        if self._values > MOST_VALUES or self._characters > LARGEST_BYTES:
            raise _Refused(
                f"by line {line} it stands for more than the limit of {MOST_VALUES:,} values "
                "or 1 MB; check its aliases"
            )

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, OverflowError):  # such as 2026-13-45
            raise _Refused(_invalid(node.start_mark)) from None


def _check_keys_differ(mapping: yaml.MappingNode) -> None:
    """YAML lets the later of two equal keys win in silence, which loses a setting."""
    seen = set()
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                # With a colon or a space forgotten, a whole URL becomes a key.
                name = "a key" if ":" in key.value else key.value
                raise _Refused(f"line {key.start_mark.line + 1} gives {name} again; keep one")
            seen.add(key.value)


class _TextLoader(_Loader):
    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
