"""Writing a video file through FFmpeg, in a way that survives a full disk."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import av

_HEADER_BYTES = 512


class Muxer:
    """Add streams to `container`, but write and close only through this.

    The disk's failures are raised as OSError, never as av.FFmpegError, which tells them from bad
    footage. After a failure of either kind nothing more is written: FFmpeg frees a muxer whose
    header failed, and crashes the process if it is given another packet.
    """

    def __init__(self, path: Path, kind: str = "mp4", *, index_first: bool = False) -> None:
        self._path, self._begun = path, False
        self._failure: Exception | None = None
        options = {"movflags": "+faststart"} if index_first else {}
        # "file:" keeps a colon in the name from being read as a protocol. A Python file would not
        # do: PyAV drops a Ctrl-C that falls in its callback, and the bytes with it.
        self.container = av.open(f"file:{path}", "w", kind, container_options=options)

    def write(self, packets: "Iterable[av.Packet[Any]]") -> None:
        for packet in packets:
            if self._failure:
                raise self._failure
            with self._noting_failure():
                if not self._begun:  # PyAV never closes a file whose header found no room.
                    self._path.write_bytes(bytes(_HEADER_BYTES))
                    self._begun = True
                self.container.mux_one(packet)

    def close(self) -> None:
        """Raises unless the file is whole."""
        with self._noting_failure():
            self.container.close()
        if self._failure:
            raise self._failure

    def abandon(self) -> None:
        with suppress(OSError, av.FFmpegError):
            self.close()

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failure = self._failure or OSError(error.errno, error.strerror, str(self._path))
            raise self._failure from None
        except av.FFmpegError as error:
            self._failure = self._failure or error
            raise self._failure from None
