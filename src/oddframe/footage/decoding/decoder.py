"""Decoding as few frames as will do, and passing on none that is damaged or smeared."""

import heapq
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import av

from oddframe.footage.decoding.scaling import DECODER_LIMIT, Scaler
from oddframe.footage.decoding.source import Shown, Spans
from oddframe.footage.decoding.timeline import REORDER_DEPTH, Coded, Tick

DAMAGED = "the video is damaged"
NO_KEY_FRAME = "the video starts before its first key frame"

# Other codecs have packets that rightly give no picture, and raise an error for those that fail.
_FAIL_SILENTLY = {"h264", "hevc"}
_LEAST_PIXELS_FOR_THREADS = 320 * 240


class Trouble(Exception):
    """Hasty decoding met something that only careful decoding can judge."""


@dataclass(slots=True)
class _Job:
    """A packet that went into the decoder."""

    coded: Coded
    required: bool
    failed: bool
    done: bool = False  # It came out, or never will.
    judged: bool = False  # So are all that it may depend on, and `fault` is final.
    fault: str | None = None


class Decoder:
    """Takes coded frames in decode order, and gives what became of them in presentation order.

    Hasty decoding uses frame threads and skips what nothing needs. Threads report damage late or
    not at all unless the decoder is strict, and a strict one also objects to the harmless quirks
    of many cameras. So at any objection it raises Trouble, and the caller starts a `careful` one.
    """

    def __init__(
        self,
        context: av.VideoCodecContext,
        scaler: Scaler,
        spans: Spans,
        *,
        in_order: bool,
        careful: bool,
        threads: int,
    ) -> None:
        small = context.width * context.height < _LEAST_PIXELS_FOR_THREADS
        context.thread_count = 1 if careful or (small and not threads) else threads
        context.thread_type = "AUTO"
        strict = not careful or context.name == "mjpeg"  # which has no other way to object
        context.options = dict(DECODER_LIMIT, **({"err_detect": "explode"} if strict else {}))
        self._context, self._scaler, self._spans = context, scaler, spans
        self._in_order, self._careful = in_order, careful
        self._intra_only = context.codec.intra_only
        self._fails_silently = context.name in _FAIL_SILENTLY
        self._pending: dict[int, _Job] = {}  # by the number that it went in with
        self._unjudged: deque[_Job] = deque()  # in decode order
        self._ticks: list[Tick] = []  # a heap of those that have not come out
        self._out: deque[tuple[Shown, _Job | None]] = deque()  # in presentation order
        self._recent: deque[int] = deque(maxlen=REORDER_DEPTH)
        self._next_number = 0
        self._missed: _Job | None = None  # the latest since a key frame that never came out
        self._key: Tick | None = None  # where decoding began
        self._smear: str | None = NO_KEY_FRAME
        self._smear_before_key: tuple[int, str | None] = (-1, None)

    def feed(self, coded: Coded) -> Iterator[Shown]:
        tick = coded.tick
        if self._key is None and (coded.key or self._intra_only):
            self._key = tick
        # The frames that lead up to an open key frame refer to ones before it.
        orphan = self._key is None or (not coded.hidden and tick.number < self._key.number)
        required = (
            self._careful
            or not self._in_order
            or (tick.taken and self._spans.start_of(tick.seconds) is not None)
        )
        job = _Job(coded, required and not orphan, coded.damaged)
        self._unjudged.append(job)
        if coded.hidden or orphan:
            job.done = True
        if not coded.hidden:
            self._pending[tick.number] = job
            heapq.heappush(self._ticks, tick)
        if self._key is None:
            self._pass_over_before(tick.number - REORDER_DEPTH)
        elif not orphan and (required or not self._intra_only):
            self._context.skip_frame = "DEFAULT" if required else "NONREF"
            coded.packet.pts = tick.number
            self._decode(coded.packet, job)
        if self._careful and len(self._pending) > 4 * REORDER_DEPTH:  # Nothing is coming out.
            oldest = min(self._pending)
            self._miss(self._pending.pop(oldest))
            self._pass_over_before(oldest + 1)
        return self._settled()

    def drain(self) -> Iterator[Shown]:
        """Finish what went in. Decoding can then begin again at any key frame."""
        self._decode(None, None)
        self._context.flush_buffers()
        for job in self._pending.values():
            self._miss(job)
        self._pass_over_before(math.inf)
        self._pending.clear()
        self._recent.clear()
        yield from self._settled()
        self._key, self._smear = None, DAMAGED

    def _decode(self, packet: "av.Packet[av.VideoStream] | None", job: _Job | None) -> None:
        try:
            frames = self._context.decode(packet)
        except av.FFmpegError as error:
            if not self._careful:
                raise Trouble from error
            # If frames are numbered by counting, those held back cannot be trusted either.
            for blamed in [job] if job and self._in_order else self._pending.values():
                blamed.failed = True
            if job:
                job.done = True
            return
        for frame in frames:
            self._receive(frame)

    def _receive(self, frame: av.VideoFrame) -> None:
        job = self._pending.pop(-1 if frame.pts is None else frame.pts, None)
        if job is None:
            return
        job.done = True
        job.failed |= frame.is_corrupt
        number = job.coded.tick.number if self._in_order else self._counted(job)
        self._pass_over_before(number)
        if job.coded.key:
            self._missed = None
        if self._ticks and self._ticks[0].number == number:
            tick = heapq.heappop(self._ticks)
            if tick.taken and not job.failed and self._spans.start_of(tick.seconds) is not None:
                picture, size = self._scaler.picture(frame), (frame.width, frame.height)
                shown = Shown(tick, picture, size, original=self._scaler.original(frame))
            else:
                shown = Shown(tick)
            self._out.append((shown, job))

    def _counted(self, job: _Job) -> int:
        """A frame's number where only the order in which frames come out can tell it."""
        position, number = job.coded.tick.number, self._next_number
        if job.coded.key:
            # Before a key frame come all that went in before it, and those that lead up to it.
            number = position + sum(earlier > position for earlier in self._recent)
        overdue = position if job.coded.key else position - 2 * REORDER_DEPTH
        while self._pending and (oldest := next(iter(self._pending))) < overdue:
            self._miss(self._pending.pop(oldest))
        self._recent.append(position)
        self._next_number = number + 1
        return number

    def _pass_over_before(self, number: float) -> None:
        while self._ticks and self._ticks[0].number < number:
            tick = heapq.heappop(self._ticks)
            exact = self._in_order or self._key is None
            if exact and (job := self._pending.pop(tick.number, None)):
                self._miss(job)
            self._out.append((Shown(tick), self._missed))

    def _miss(self, job: _Job) -> None:
        job.done, self._missed = True, job
        job.failed |= job.required and (self._fails_silently or not self._careful)

    def _settled(self) -> Iterator[Shown]:
        # A B-frame comes out before a frame that it depends on, so it waits for that verdict.
        while self._unjudged and self._unjudged[0].done:
            self._judge(self._unjudged.popleft())
        while self._out and ((job := self._out[0][1]) is None or job.judged):
            shown = self._out.popleft()[0]
            fault = job.fault if job else DAMAGED
            if self._spans.start_of(shown.tick.seconds) is not None:
                yield Shown(shown.tick, fault=fault) if fault else shown

    def _judge(self, job: _Job) -> None:
        coded = job.coded
        if job.failed and not self._careful:
            raise Trouble
        if coded.after_loss:
            self._smear = DAMAGED
        if job.failed:
            self._smear = DAMAGED
        elif coded.key or self._intra_only:
            self._smear_before_key = (coded.tick.number, self._smear)
            self._smear = None
        key_number, earlier_smear = self._smear_before_key
        job.fault = self._smear or (earlier_smear if coded.tick.number < key_number else None)
        job.judged = True
