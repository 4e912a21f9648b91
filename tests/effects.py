"""What weather, light and the camera itself do to footage, for any RGB pictures of any size.

EFFECTS maps a name to `effect(pictures, fps, seed)`: nothing that deserves an event.
FAULTS maps a name to `fault(pictures, fps, start_s)`: trouble that deserves a notice.
Both give as many pictures as they take, and leave those as they were. An effect is under way
within six seconds, so that short clips show it too.
"""

from datetime import datetime, timedelta
from functools import wraps
from itertools import chain

import cv2
import numpy as np


def _effect(prepare):
    """`prepare(width, height, fps, rng)` returns `apply(picture, seconds)`, in floats or bytes."""

    @wraps(prepare)
    def effect(pictures, fps, seed=0):
        pictures = iter(pictures)
        first = next(pictures, None)
        if first is None:
            return
        apply = prepare(first.shape[1], first.shape[0], fps, np.random.default_rng(seed))
        for index, picture in enumerate(chain([first], pictures)):
            yield _bytes(apply(picture, index / fps))

    return effect


def _bytes(picture):
    return picture if picture.dtype == np.uint8 else cv2.convertScaleAbs(np.maximum(picture, 0))


def _grid(width, height):
    """Each pixel's place, in fractions of the picture."""
    return np.meshgrid(*(np.linspace(0, 1, n, dtype=np.float32) for n in (width, height)))


def _spot(x, y, at_x, at_y, across, down):
    return np.exp(-(((x - at_x) / across) ** 2) - ((y - at_y) / down) ** 2)


def _wander(rng, *periods_s):
    """A smooth function of time, within ±1, that does not repeat."""
    rates = 2 * np.pi / (np.array(periods_s) * rng.uniform(0.85, 1.15, len(periods_s)))
    phases = rng.uniform(0, 2 * np.pi, len(periods_s))
    return lambda seconds: float(np.sin(rates * seconds + phases).mean())


def _switch(rng, shortest_s, longest_s):
    """A function of rising time that gives (on, seconds since the last flip); first off."""
    on, last, due = False, -np.inf, rng.uniform(3, 5)

    def state(seconds):
        nonlocal on, last, due
        while seconds >= due:
            on, last, due = not on, due, due + rng.uniform(shortest_s, longest_s)
        return on, seconds - last

    return state


def _noise(rng, shape, sigma):
    return rng.standard_normal(shape, np.float32) * np.float32(sigma)


def _overlay(picture, mask, level, opacity):
    """Blend towards a grey level where the byte mask is set."""
    alpha = mask[..., None] * np.float32(opacity / 255)
    return picture + alpha * (np.float32(level) - picture)


def _stroke(mask, points, thickness):
    fixed = (np.asarray(points) * 16).astype(np.int32)
    cv2.polylines(mask, [fixed], False, 255, max(1, round(thickness)), cv2.LINE_AA, shift=4)


def _warp(picture, matrix):
    size = picture.shape[1::-1]
    return cv2.warpAffine(picture, np.float32(matrix), size, borderMode=cv2.BORDER_REFLECT)


@_effect
def clouds(width, height, fps, rng):
    """Soft-edged shadows and sun patches that cross the picture in about 12 s."""
    sky = cv2.resize(_noise(rng, (12, 60), 1), (1200, 240), interpolation=cv2.INTER_CUBIC)
    x, y = _grid(width, height)
    sun, shade = np.float32([1.15, 1.13, 1.06]), np.float32([0.6, 0.63, 0.7])

    def apply(picture, seconds):
        across, down = (x + seconds / 12) * 50, (y + seconds / 60) * 50
        cover = cv2.remap(sky, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        cover = cv2.GaussianBlur(0.5 + 0.5 * np.tanh(2.5 * cover), (0, 0), width / 150)
        return picture * (sun + cover[..., None] * (shade - sun))

    return apply


@_effect
def hunting_exposure(width, height, fps, rng):
    """The gain swings by up to a quarter, in the small steps that a camera makes."""
    swing = _wander(rng, 2.5, 6)
    return lambda picture, seconds: picture * np.float32(1.04 ** round(6 * swing(seconds)))


@_effect
def lamp(width, height, fps, rng):
    """A warm lamp on one side, switched every 8 to 20 s. It takes 0.4 s to come up."""
    glow = _spot(*_grid(width, height), rng.choice([0.2, 0.8]), rng.uniform(0.2, 0.5), 0.5, 0.7)
    light = (0.15 + 0.65 * glow)[..., None] * np.float32([1, 0.9, 0.65])
    state = _switch(rng, 8, 20)

    def apply(picture, seconds):
        on, since = state(seconds)
        ramp = min(1.0, since / 0.4)
        return picture * (1 + light * np.float32(ramp if on else 1 - ramp))

    return apply


@_effect
def infrared(width, height, fps, rng):
    """Dusk: the camera flips between colour and infrared every 4 to 10 s, overshooting at first."""
    beam = 0.55 + 0.7 * _spot(*_grid(width, height), 0.5, 0.55, 0.45, 0.55)
    reflectance = np.float32([0.5, 0.6, -0.1]) / 255  # leaves and red cloth turn pale
    state = _switch(rng, 4, 10)

    def apply(picture, seconds):
        on, since = state(seconds)
        settling = np.float32(1 + (0.5 if on else -0.4) * np.exp(-since / 0.25))
        if not on:
            return picture * settling
        grey = (15 + 175 * np.clip(picture @ reflectance, 0, 1) ** 0.7) * beam * settling
        return cv2.cvtColor(_bytes(grey + _noise(rng, grey.shape, 3)), cv2.COLOR_GRAY2RGB)

    return apply


@_effect
def night(width, height, fps, rng):
    """A quarter of the light and little colour, with grain and coarser coloured blotches."""

    def apply(picture, seconds):
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None]
        blotches = cv2.resize(_noise(rng, (height // 4, width // 4, 3), 3), (width, height))
        dim = picture * np.float32(0.08) + grey * np.float32(0.17)
        return 6 + dim + _noise(rng, grey.shape, 5) + blotches

    return apply


@_effect
def headlights(width, height, fps, rng):
    """The beams of a car that is out of sight sweep across in 2.5 s, every 8 to 15 s."""
    x, y = _grid(width, height)
    level, state = rng.uniform(0.2, 0.45), _switch(rng, 8, 15)

    def apply(picture, seconds):
        rightwards, since = state(seconds)
        if since > 2.5:
            return picture
        at = 0.5 + (since / 2.5 - 0.5) * (1.8 if rightwards else -1.8)
        beams = sum(_spot(x, y, at + side, level, 0.11, 0.2) for side in (-0.08, 0.08))[..., None]
        return picture * (1 + 0.8 * beams) + 25 * beams

    return apply


@_effect
def rain(width, height, fps, rng):
    """Some seventy slanting streaks, new in every picture."""
    wind = _wander(rng, 7, 19)

    def apply(picture, seconds):
        mask = np.zeros((height, width), np.uint8)
        fall = np.array([0.2 + 0.15 * wind(seconds), 1]) * height
        for start in rng.uniform(-0.1, 1, (rng.poisson(85), 2)) * (width, height):
            _stroke(mask, [start, start + fall * rng.uniform(0.03, 0.11)], width / 500)
        return _overlay(picture, mask, 240, 0.5)

    return apply


@_effect
def insect(width, height, fps, rng):
    """A bright, unfocused streak that flutters across in 0.2 to 0.5 s, every few seconds."""
    state = _switch(rng, 2, 7)
    flight, corners, flight_s = False, None, 0

    def apply(picture, seconds):
        nonlocal flight, corners, flight_s
        now, since = state(seconds)
        if now != flight:
            flight, flight_s = now, rng.uniform(0.2, 0.5)
            corners = rng.uniform(0, 1, (3, 2)) * (width, height)
        if since >= flight_s:
            return picture
        share = (since + np.linspace(0, 0.7 / fps, 12))[:, None] / flight_s
        path = (1 - share) ** 2 * corners[0] + 2 * share * (1 - share) * corners[1]
        path += share**2 * corners[2] + np.sin(share * 40) * height / 100
        mask = np.zeros((height, width), np.uint8)
        _stroke(mask, path, width / 45)
        return _overlay(picture, cv2.GaussianBlur(mask, (0, 0), width / 160), 255, 0.85)

    return apply


@_effect
def spider_web(width, height, fps, rng):
    """Unfocused threads across the top left corner, swaying all the time."""
    sway_x, sway_y = _wander(rng, 1.3, 3.1), _wander(rng, 1.7, 4.3)
    anchors = np.array([(0, 0.6), (0, 0.25), (0, 0), (0.18, 0), (0.42, 0)]) * (width, height)

    def apply(picture, seconds):
        hub = np.array([0.17 + 0.025 * sway_x(seconds), 0.24 + 0.035 * sway_y(seconds)])
        hub *= (width, height)
        mask = np.zeros((height, width), np.uint8)
        for anchor in anchors:
            _stroke(mask, [hub, anchor], width / 250)
        for share in (0.25, 0.5, 0.75):
            _stroke(mask, hub + share * (anchors - hub), width / 400)
        return _overlay(picture, cv2.GaussianBlur(mask, (0, 0), width / 300), 245, 0.65)

    return apply


@_effect
def tree_in_wind(width, height, fps, rng):
    """A bough in the top right corner, which gusts bend and whose leaves flutter."""
    leaves = np.random.default_rng(0)  # the same tree whatever the wind
    places = leaves.normal((0.92, 0.1), (0.06, 0.1), (160, 2))
    colours = (leaves.uniform(0.55, 1.3, (160, 1)) * (76, 122, 56)).tolist()
    give = np.hypot(*(places - (1.05, -0.1)).T)[:, None]
    rates, phases = rng.uniform(5, 14, (160, 2)), rng.uniform(0, 7, (160, 2))
    sway, gust = _wander(rng, 1.6, 2.9), _wander(rng, 9, 23)

    def apply(picture, seconds):
        strength = 1 + 0.6 * gust(seconds)
        bend = give * (0.07, 0.04) * sway(seconds) + 0.004 * np.sin(rates * seconds + phases)
        centres = (places + strength * bend) * (width, height) * 16
        picture = picture.copy()
        for centre, colour in zip(centres.astype(int).tolist(), colours, strict=True):
            cv2.circle(picture, centre, width // 6, colour, cv2.FILLED, cv2.LINE_AA, shift=4)
        return picture

    return apply


@_effect
def shake(width, height, fps, rng):
    """Up to two pixels either way at 384 pixels wide, and in proportion at other sizes."""
    across, down = _wander(rng, 0.23, 0.37, 1.1), _wander(rng, 0.27, 0.43, 0.9)
    most = width / 192

    def apply(picture, seconds):
        return _warp(picture, [[1, 0, most * across(seconds)], [0, 1, most * down(seconds)]])

    return apply


@_effect
def clock(width, height, fps, rng):
    """Burnt into the top left corner. After 5 s the year turns, and with it nearly every digit."""
    start = datetime(2029, 12, 31, 23, 59, 55)
    pitch = max(4.0, width / 55)

    def apply(picture, seconds):
        # Drawn large and shrunk, a character to a cell, as cameras use fixed-width digits.
        strip = np.zeros((36, 19 * 22), np.uint8)
        for n, character in enumerate(f"{start + timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S}"):
            cv2.putText(strip, character, (22 * n, 28), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 3)
        size = min(width - 2, round(19 * pitch)), round(1.6 * pitch)
        picture = picture.copy()
        corner = picture[2 : 2 + size[1], 2 : 2 + size[0]]
        for mask, level in ((cv2.dilate(strip, np.ones((5, 5))), 0), (strip, 255)):
            small = cv2.resize(mask, size, interpolation=cv2.INTER_AREA)
            corner[:] = _bytes(_overlay(corner, small, level, 1))
        return picture

    return apply


@_effect
def key_frame_pulse(width, height, fps, rng):
    """A starved encoder: every 2 s a blocky key frame, which later frames slowly make good."""
    error = None

    def apply(picture, seconds):
        nonlocal error
        age = round(seconds * fps) % max(1, round(2 * fps)) / fps
        if age == 0:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(18, 26))]
            coarse = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
            error = coarse.astype(np.float32) - picture + 2
        return picture + error * np.float32(np.exp(-age / 0.5))

    return apply


@_effect
def duplicated_frames(width, height, fps, rng):
    """About a third of the pictures repeat the one before, at most twice running."""
    shown, repeats = None, 0

    def apply(picture, seconds):
        nonlocal shown, repeats
        repeats = repeats + 1 if shown is not None and repeats < 2 and rng.random() < 0.38 else 0
        shown = shown if repeats else picture
        return shown.copy()

    return apply


EFFECTS = {
    "clouds": clouds,
    "hunting exposure": hunting_exposure,
    "lamp": lamp,
    "infrared": infrared,
    "night": night,
    "headlights": headlights,
    "rain": rain,
    "insect": insect,
    "spider web": spider_web,
    "tree in wind": tree_in_wind,
    "shake": shake,
    "clock": clock,
    "key-frame pulse": key_frame_pulse,
    "duplicated frames": duplicated_frames,
}


def _from_second(pictures, fps, start_s, apply):
    """`apply(picture, share)` sets in over half a second, as `share` rises to 1."""
    for index, picture in enumerate(pictures):
        since = index / fps - start_s
        yield picture if since < 0 else _bytes(apply(picture, min(1, (since + 1 / fps) / 0.5)))


def covered(pictures, fps, start_s):
    """Something dark is drawn over the lens from the left. A little light and noise remain."""
    rng = np.random.default_rng(0)

    def apply(picture, share):
        x, y = _grid(*picture.shape[1::-1])
        cloth = 14 + 18 * _spot(x, y, 0.9, 0.1, 0.6, 0.6) + _noise(rng, x.shape, 2.5)
        hidden = np.clip((1.2 * share - x) * 5, 0, 1)[..., None]
        return picture * (1 - hidden) + cloth[..., None] * hidden

    return _from_second(pictures, fps, start_s, apply)


def blurred(pictures, fps, start_s):
    """Focus is lost. The sensor's own noise stays sharp."""
    rng = np.random.default_rng(0)

    def apply(picture, share):
        soft = cv2.GaussianBlur(picture, (0, 0), share * picture.shape[1] / 80)
        return soft + _noise(rng, (*picture.shape[:2], 1), 1.5)

    return _from_second(pictures, fps, start_s, apply)


def turned(pictures, fps, start_s):
    """The view swings by a fifth of its width and tilts. What comes into it is a mirror image."""

    def apply(picture, share):
        height, width = picture.shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 5 * share, 1)
        matrix[:, 2] += (0.2 * width * share, -0.1 * height * share)
        return _warp(picture, matrix)

    return _from_second(pictures, fps, start_s, apply)


def frozen(pictures, fps, start_s):
    """One picture repeats exactly."""
    held = None

    def apply(picture, share):
        nonlocal held
        held = picture if held is None else held
        return held.copy()

    return _from_second(pictures, fps, start_s, apply)


FAULTS = {"covered": covered, "blurred": blurred, "turned": turned, "frozen": frozen}
