"""How long jobs tell their caller where they are. Only the command line draws anything."""


class Progress:
    """Ignores everything. Subclass it to show or record progress; any thread may call it."""

    def start(self, task: str, total: float | None) -> None:
        """A new task begins and ends the one before. `total` is None when it is unknown."""

    def advance(self, amount: float) -> None:
        """That much more of the current task is done."""

    def note(self, message: str) -> None:
        """Something that the user should know, such as an assumed frame rate."""


SILENT = Progress()
