"""Expected failures. Each message is one plain sentence with the cause and the way out."""


class OddframeError(Exception):
    """Something that the user can put right."""


class UsageError(OddframeError):
    """An argument that makes no sense, whatever the files hold."""


class FootageError(OddframeError):
    """Footage that is missing, unreadable or over a limit."""


class FootageTooShort(FootageError):
    """Too little footage to learn from."""


class ModelError(OddframeError):
    """A model folder that is missing, damaged or from a later release."""


class FolderError(OddframeError):
    """A folder that cannot be read as a result, or must not be written to."""


class TableError(OddframeError):
    """A labels, box, scores or preset file that is wrong or ambiguous."""
