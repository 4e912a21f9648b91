"""The walkway with nobody on it. It is the same for every seed, as a fixed camera's view is."""

from functools import lru_cache

import cv2
import numpy as np

from oddframe.arrays import Array, Picture

# The scene is laid out in these units, whatever size it is rendered at.
WIDTH, HEIGHT = 384, 216
WALL_FOOT, LAWN_EDGE = 58, 156

_FINE = 3  # pixels to a unit while painting

Colour = tuple[float, float, float]


@lru_cache(maxsize=4)
def backdrop(size: tuple[int, int]) -> Picture:
    """Shared between callers, so copy it before drawing."""
    blend = cv2.INTER_AREA if size[0] < WIDTH * _FINE else cv2.INTER_LINEAR
    return cv2.resize(_painted(), size, interpolation=blend)


@lru_cache(maxsize=1)
def _painted() -> Picture:
    rng = np.random.default_rng(1)
    picture = np.zeros((HEIGHT * _FINE, WIDTH * _FINE, 3), np.uint8)
    _masonry(picture, rng, 0, WALL_FOOT, (11, 4.5), (172, 108, 86), (192, 172, 152), 0.08)
    _masonry(picture, rng, WALL_FOOT, LAWN_EDGE, (22, 9), (190, 184, 173), (160, 154, 144), 0.03)
    _masonry(picture, rng, 115, 121, (7, 3), (170, 150, 134), (150, 138, 126), 0.05)
    _lawn(picture, rng)
    _masonry(picture, rng, LAWN_EDGE - 3, LAWN_EDGE, (26, 3), (208, 204, 196), (150, 146, 138), 0)
    _frontage(picture)
    _bench(picture, 92)
    _tree(picture, rng, 338)
    grain = 1 + 0.025 * _mottle(rng, 1.5) + 0.02 * _mottle(rng, 6) + 0.015 * _mottle(rng, 48)
    return np.clip(picture * grain[..., None], 0, 255).astype(np.uint8)


def _block(picture: Picture, x: float, y: float, w: float, h: float, colour: Colour) -> None:
    left, top, right, bottom = (round(edge * _FINE) for edge in (x, y, x + w, y + h))
    cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), colour, cv2.FILLED)


def _dab(picture: Picture, x: float, y: float, radius: float, colour: Colour) -> None:
    centre = round(x * _FINE), round(y * _FINE)
    cv2.circle(picture, centre, round(radius * _FINE), colour, cv2.FILLED)


def _shade(picture: Picture, x: float, y: float, across: float, down: float) -> None:
    mask: Array = np.zeros((HEIGHT, WIDTH), np.float32)
    cv2.ellipse(mask, ((x, y), (2 * across, 2 * down), 0), (0.25,), cv2.FILLED)
    mask = cv2.resize(cv2.GaussianBlur(mask, (0, 0), 1.5), picture.shape[1::-1])
    picture[:] = picture * (1 - mask[..., None])


def tinted(colour: Colour, gain: float) -> Colour:
    return colour[0] * gain, colour[1] * gain, colour[2] * gain


def _mottle(rng: np.random.Generator, grain: float) -> Array:
    coarse = rng.standard_normal((round(HEIGHT / grain), round(WIDTH / grain)), np.float32)
    return cv2.resize(coarse, (WIDTH * _FINE, HEIGHT * _FINE), interpolation=cv2.INTER_CUBIC)


def _masonry(
    picture: Picture,
    rng: np.random.Generator,
    top: float,
    bottom: float,
    stone: tuple[float, float],
    colour: Colour,
    joint: Colour,
    variety: float,
) -> None:
    length, course = stone
    _block(picture, 0, top, WIDTH, bottom - top, joint)
    for row, y in enumerate(np.arange(top, bottom, course).tolist()):
        for x in np.arange(-length * (row % 2) / 2, WIDTH, length).tolist():
            shade = tinted(colour, rng.normal(1, variety))
            _block(picture, x, y, length - 0.7, min(course - 0.7, bottom - y), shade)


def _lawn(picture: Picture, rng: np.random.Generator) -> None:
    grass = (104, 146, 74)
    _block(picture, 0, LAWN_EDGE, WIDTH, HEIGHT, grass)
    for x, y in rng.uniform((0, LAWN_EDGE), (WIDTH, HEIGHT), (7000, 2)).tolist():
        _block(picture, x, y, 0.7, 2, tinted(grass, rng.normal(1, 0.13)))
    for x, y in rng.uniform((0, LAWN_EDGE + 3), (WIDTH, HEIGHT), (60, 2)).tolist():
        _dab(picture, x, y, 0.6, (236, 232, 190))


def _frontage(picture: Picture) -> None:
    stone, glass = (222, 216, 202), (84, 112, 134)
    _block(picture, 0, WALL_FOOT - 5, WIDTH, 5, (140, 134, 126))
    for x in (22, 78, 134, 246, 302):
        _block(picture, x, 9, 28, 27, stone)
        for across, down in ((2, 2), (14.7, 2), (2, 14), (14.7, 14)):
            pane = tinted(glass, 1.2 - down / 40 - across / 120)
            _block(picture, x + across, 9 + down, 11.3, 10.7, pane)
        _block(picture, x - 2, 36, 32, 2, tinted(stone, 0.8))
    _block(picture, 189, 10, 30, WALL_FOOT - 10, stone)
    _block(picture, 192, 13, 24, WALL_FOOT - 13, (48, 88, 92))
    _block(picture, 196, 17, 16, 15, tinted(glass, 1.25))
    _block(picture, 196, 39, 16, 14, (40, 74, 78))
    _dab(picture, 213.5, 36, 1, (216, 190, 110))
    _block(picture, 186, WALL_FOOT, 36, 3, tinted(stone, 0.92))


def _bench(picture: Picture, x: float) -> None:
    _shade(picture, x + 26, 68, 27, 4)
    for leg in (4, 42):
        _block(picture, x + leg, 46, 2, 22, (52, 54, 58))
    for y, depth, gain in ((46, 2.6, 1), (50, 2.6, 0.94), (56, 3.4, 1.12), (59.4, 1.6, 0.7)):
        _block(picture, x, y, 48, depth, tinted((196, 152, 96), gain))


def _tree(picture: Picture, rng: np.random.Generator, x: float) -> None:
    _shade(picture, x + 6, 72, 38, 8)
    _block(picture, x - 11, 68, 22, 5, (96, 78, 60))
    _block(picture, x - 3, 25, 6, 46, (104, 80, 58))
    _block(picture, x + 1, 25, 2, 46, (78, 60, 44))
    for leaf in range(900):
        angle, reach = rng.uniform(0, 2 * np.pi), np.sqrt(rng.random())
        across, down = reach * np.cos(angle), reach * np.sin(angle)
        light = 0.72 + leaf / 3000 - 0.12 * across - 0.2 * down + rng.normal(0, 0.09)
        colour = tinted((88, 138, 66), light)
        _dab(picture, x + 38 * across, 14 + 27 * down, rng.uniform(1.5, 3.5), colour)
