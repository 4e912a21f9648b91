"""The recorder's own packets, joined across seams."""

import math
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av

from oddframe.errors import FootageError
from oddframe.export.packets import Opened, open_piece
from oddframe.export.passage import FileSpan
from oddframe.export.playable import Played
from oddframe.footage.writing.remux import MP4_SOUND, Remuxer
from oddframe.progress import Progress
from oddframe.results.scan import ScannedClip

_MP4_VIDEO = {"h264", "hevc", "av1", "vp9", "mpeg4"}
_MOV_VIDEO = {"h264", "hevc", "mpeg4", "mjpeg"}
_G711 = {"pcm_alaw", "pcm_mulaw"}


class Original(NamedTuple):
    path: Path
    clip: ScannedClip
    start: float  # of its first frame, in the seconds of `clip`


class Originals:
    """One file, and a further one after each gap between files and each change of encoding."""

    def __init__(self, folder: Path, fps: float | None) -> None:
        self.files: list[Original] = []
        self.problems: list[str] = []
        self._folder, self._fps = folder, fps
        self._output: Remuxer | None = None
        self._coding: object = None
        self._played_s = 0.0
        self._latest: tuple[FileSpan, float] | None = None  # and where its file's first frame plays

    def write(self, pieces: list[FileSpan], played: Played, progress: Progress) -> None:
        """Of those pieces that the playable copy has from the recorder's own files."""
        read = {run.clip.name for run in played.runs if not run.stand_in}
        broken_off = {run.clip.name for run in played.runs if run.stand_in}
        resumed = {
            gap.after.clip.name for gap in played.gaps if gap.after.clip is not gap.before.clip
        }
        try:
            for piece in pieces:
                name = piece.clip.name
                if name in resumed:
                    self._end_file()
                if name in read and not piece.clip.path.is_dir():
                    self._copy_what_is_sound(piece)
                if name in broken_off:
                    self._end_file()
                progress.advance(piece.end - piece.start)
        finally:
            self._end_file()

    def _copy_what_is_sound(self, piece: FileSpan) -> None:
        try:
            with open_piece(piece, self._fps) as opened:
                self._copy(piece, opened)
        except (FootageError, av.FFmpegError) as error:
            self.problems.append(f"{piece.clip.name} could not be copied whole: {error}")
            self._end_file(reported=True)

    def _end_file(self, reported: bool = False) -> None:
        output, self._output = self._output, None
        if output is None:
            return
        try:
            output.close()
        except av.FFmpegError as error:
            if not reported:
                self.problems.append(f"An original could not be written whole: {error}")
        if not output.frames:
            self.files.pop()

    def _copy(self, piece: FileSpan, opened: Opened) -> None:
        if (key := next(opened.pictures, None)) is None:
            return
        output = self._output_for(opened, piece.clip, key.seconds)
        place_s = self._played_s - key.seconds
        if self._latest and self._latest[0].clip.recording == piece.clip.recording:
            before, before_s = self._latest
            place_s = max(place_s, before_s + piece.clip.offset - before.clip.offset)
        self._latest = piece, place_s
        reached_s = -math.inf
        for timed in chain([key], opened.pictures):
            output.write(timed.packet, timed.offset_to(place_s))
            reached_s = max(reached_s, timed.seconds + opened.step_s)
            self._played_s = place_s + reached_s
            for heard in opened.sound.between(key.seconds, reached_s):
                output.write(heard.packet, heard.offset_to(place_s))

    def _output_for(self, opened: Opened, clip: ScannedClip, start: float) -> Remuxer:
        video, audio = opened.video.codec_context, opened.sound.stream
        sound = audio.codec_context if audio else None
        coding = (
            (video.name, video.width, video.height, video.extradata),
            sound and (sound.name, sound.sample_rate, sound.layout.name, sound.extradata),
        )
        if self._output is None or coding != self._coding:
            self._end_file()
            suffix = _suffix(
                video.codec.canonical_name, sound.codec.canonical_name if sound else None
            )
            path = self._folder / f"original-{len(self.files)}{suffix}"
            self._output = Remuxer(path, opened.video, audio)
            self.files.append(Original(path, clip, start))
            self._coding, self._played_s, self._latest = coding, 0.0, None
        return self._output


def _suffix(video: str, sound: str | None) -> str:
    """The most widely played kind of file that holds both as they are."""
    if video in _MP4_VIDEO and (sound is None or sound in MP4_SOUND):
        return ".mp4"
    return ".mov" if video in _MOV_VIDEO and sound in _G711 else ".mkv"
