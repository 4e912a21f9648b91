"""An hour of the room as a 1080p camera would record it, with the room's own pattern of activity.

Every two seconds in which anything changes are enlarged, given noise, and coded at a constant bit
rate. Of a still stretch only the first four seconds are coded, and their packets are repeated.
To save coding, the hour is one quarter of an hour four times over.
"""

import itertools
from fractions import Fraction

import av
import cv2
import numpy as np

# Something changes in about half of its start, as in the day as a whole.
HOUR = "room/recordings/room/2020-11-19/13-00-00.mp4"
SOURCE_FPS, FPS, KEY_EVERY_S, SECONDS, REPEATS = 5, 15, 2, 900, 4
SIZE, RATE, NOISE = (1920, 1080), "3M", 1.3
CHANGE = 10  # grey levels over 2 x 2 pixels of the source, whose own coding flickers by less
CLOCK_ROWS = 4


def stretches(source):
    """The pictures of each two seconds, and of the moment after. In a still one, they are one."""
    with av.open(source) as video:
        frames = itertools.islice(video.decode(video=0), SECONDS * SOURCE_FPS + 1)
        pictures = [frame.to_ndarray(format="gray") for frame in frames]
    for picture in pictures:  # Its clock gives way to a sharp one.
        picture[:CLOCK_ROWS] = picture[CLOCK_ROWS]
    count, held = KEY_EVERY_S * SOURCE_FPS, pictures[0]
    for first in range(0, len(pictures) - count, count):
        own = pictures[first + 1 : first + count + 1]
        if any(cv2.blur(cv2.absdiff(picture, held), (2, 2)).max() > CHANGE for picture in own):
            yield [held, *own]
            held = own[-1]
        else:
            yield [held]


def enlarged(pictures, turn, grain, rng):
    """The clock has only four times to show, so that it still ticks where packets are repeated."""
    columns, rows = SIZE
    for number in range(KEY_EVERY_S * FPS):
        place, share = divmod(number * SOURCE_FPS / FPS, 1)
        before, after = (pictures[min(int(place) + n, len(pictures) - 1)] for n in (0, 1))
        between = cv2.addWeighted(before, 0.86 * (1 - share), after, 0.86 * share, 16)
        planes = np.full((rows * 3 // 2, columns), 128, np.uint8)
        noise = grain[rng.integers(rows) :, rng.integers(columns) :][:rows, :columns]
        cv2.add(cv2.resize(between, SIZE), noise, planes[:rows], dtype=cv2.CV_8U)
        time = f"19.11.2020 13:00:0{turn * KEY_EVERY_S + number // FPS}"
        cv2.putText(planes, time, (1440, 60), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 235, 3)
        yield av.VideoFrame.from_ndarray(planes, "yuv420p")


def build(data, path):
    """Its first quarter."""
    rng = np.random.default_rng(0)
    grain = (NOISE * rng.standard_normal((2 * SIZE[1], 2 * SIZE[0]))).round().astype(np.int8)
    options = {"preset": "superfast", "tune": "zerolatency", "sc_threshold": "0", "threads": "1"}
    options |= {"g": str(KEY_EVERY_S * FPS), "b": RATE, "maxrate": RATE, "bufsize": RATE}
    partial, given, written, active = path.with_suffix(".part"), itertools.count(), 0, 0
    with av.open(partial, "w", "mp4") as output:
        stream = output.add_stream("libx264", FPS, options, width=SIZE[0], height=SIZE[1])
        output.start_encoding()
        coded = {}  # of the present still stretch, by the clock's turn
        for place, pictures in enumerate(stretches(data / HOUR)):
            turn, still = place % 2, len(pictures) == 1
            active += not still
            if not (still and turn in coded):
                coded = coded if still else {}
                packets = []
                for frame in enlarged(pictures, turn, grain, rng):
                    frame.pts, frame.time_base = next(given), Fraction(1, FPS)
                    packets += map(bytes, stream.encode(frame))
                if still:
                    coded[turn] = packets
            for number, content in enumerate(coded.get(turn) or packets):
                packet = av.Packet(content)
                packet.stream, packet.time_base = stream, Fraction(1, FPS)
                packet.pts = packet.dts = written
                packet.duration, packet.is_keyframe, written = 1, not number, written + 1
                output.mux(packet)
    partial.rename(path)
    print(f"Something changes in {active * KEY_EVERY_S / SECONDS:.0%} of the built hour.")
