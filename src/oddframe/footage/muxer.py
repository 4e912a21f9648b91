"""Writing a video file through FFmpeg, in a way that survives a full disk."""

import os
import weakref
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import av


class Muxer:
    """Add streams to `container`, but write and close only through this.

    The disk's failures are raised as OSError, never as av.FFmpegError, which tells them from bad
    footage. After a failure of either kind nothing more is written: FFmpeg frees a muxer whose
    header failed, and crashes the process if it is given another packet.
    """

    def __init__(self, path: Path, kind: str = "mp4", *, index_first: bool = False) -> None:
        self._file = _File(path)
        self._failure: av.FFmpegError | None = None
        options = {"movflags": "+faststart"} if index_first else {}
        self.container = av.open(self._file, "w", kind, container_options=options)
        # If it is dropped unclosed, it must end while the file's callbacks still exist.
        self.abandon = weakref.finalize(self, _abandon, self.container, self._file)
        self.abandon.atexit = False  # A daemon thread may still be writing.

    def write(self, packets: "Iterable[av.Packet[Any]]") -> None:
        for packet in packets:
            self._check()
            try:
                self.container.mux_one(packet)
            except av.FFmpegError as error:
                self._failure = error
        self._check()

    def close(self) -> None:
        """Raises unless the file is whole."""
        try:
            self.container.close()
        finally:
            self.abandon()
        self._check()

    def _check(self) -> None:
        if error := self._file.failure:
            raise OSError(error.errno, error.strerror, str(self._file.path))
        if self._failure:
            raise self._failure


def _abandon(container: av.container.OutputContainer, file: "_File") -> None:
    with suppress(av.FFmpegError):
        container.close()
    file.close()


class _File:
    """Made at the first write. It hides failures from FFmpeg, which would leak the handle."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # FFmpeg reads it back by this name. "file:" keeps a colon from being read as a protocol.
        self.name = f"file:{path}"
        self.failure: OSError | None = None
        self._position = 0

    def write(self, data: bytes) -> int:
        if not self.failure:
            try:
                self._opened.seek(self._position)
                self._opened.write(data)
                self._opened.flush()
            except OSError as error:
                self.failure = error.with_traceback(None)
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        assert whence == os.SEEK_SET, "Muxers ask for nothing else."
        self._position = offset
        return offset

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        if "_opened" in vars(self):
            try:
                self._opened.close()
            except OSError as error:  # A network share may say only now that it is full.
                self.failure = self.failure or error.with_traceback(None)

    @cached_property
    def _opened(self) -> BinaryIO:
        return self.path.open("wb")
