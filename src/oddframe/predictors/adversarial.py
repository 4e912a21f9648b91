"""Settings that the two publications' networks share: how they are fed and trained."""

from typing import Literal

from pydantic import Field

from oddframe.predictors.base import Settings


class Loading(Settings):
    cache: bool = True  # keep the sampled frames in memory, instead of decoding them for each step
    prefetch: int = Field(default=0, ge=0, le=64)  # batches made ahead, in the background
    workers: int = Field(default=1, ge=1, le=64)  # threads that fetch the windows of a batch


class Training(Settings):
    steps: int | None = Field(default=None, ge=1)  # None: as many as `epochs` comes to
    epochs: int = Field(default=60, ge=1)
    batch: int = Field(default=8, ge=1, le=1024)
    learning_rate: float = Field(default=2e-4, gt=0)
    discriminator_learning_rate: float = Field(default=2e-4, gt=0)
    betas: tuple[float, float] = (0.5, 0.999)
    discriminator_steps: int = Field(default=1, ge=1, le=20)  # for each step of the generator
    judged: int | None = Field(default=None, ge=1)  # the discriminator sees this many of a batch
    bfloat16: bool = False  # on a CPU that has it too, where it pays only for wide networks
    anneal: bool = False  # warm the learning rate up, and wind it down over the last third
    # Which windows are drawn: in order, at random, by how much changes, or by how new they look.
    sampling: Literal["uniform", "random", "difference", "key"] = "random"
    stride: int = Field(default=1, ge=1, le=16)  # frames from one window's start to the next
    patch: int | None = Field(
        default=None, ge=16
    )  # train on cuboids this wide, not on whole pictures
    loading: Loading = Loading()
