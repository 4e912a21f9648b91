"""Which studies there are, and to which presets each applies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from oddframe.errors import UsageError
from oddframe.model.preset import Preset
from oddframe.predictors.multichannel import MultiChannelSettings
from oddframe.predictors.stemgan import StemGanSettings
from oddframe.research.datasets.scene import Scene
from oddframe.research.results_folder import Findings
from oddframe.research.runs import Recipe, Runs
from oddframe.research.studies import leave_out, loading, multichannel, stemgan
from oddframe.research.studies.base import Bench


def _has_streams(preset: Preset) -> bool:
    return any(isinstance(part, MultiChannelSettings) for part in preset.predictors)


def _has_stemgan(preset: Preset) -> bool:
    """As published, with the values that its score needs."""
    return any(isinstance(part, StemGanSettings) and part.whole_frame for part in preset.predictors)


def _has_channels(preset: Preset) -> bool:
    return len(preset.channels) > 1


# Those that learn nothing come first.
STUDIES: dict[str, tuple[Callable[[Preset], bool], Callable[[Bench], None]]] = {
    "leave-out": (_has_channels, leave_out.leave_out),
    "streams": (_has_streams, multichannel.streams),
    "psnr-mse": (_has_streams, multichannel.psnr_against_mse),
    "label-share": (_has_streams, multichannel.label_share),
    "discriminator": (_has_stemgan, stemgan.discriminator_weight),
    "loading": (_has_stemgan, loading.loading),
    "search": (_has_streams, multichannel.search),
    "losses": (_has_stemgan, stemgan.losses),
    "transfer": (_has_stemgan, stemgan.transfer),
}


@dataclass(frozen=True)
class Ablations:
    names: Sequence[str] = ()  # none: all that apply
    steps: int | None = None  # None: a quarter of the plain run's
    sources: Sequence[Scene] = ()  # to transfer from; none: the data set's other scenes

    def chosen(self, preset: Preset, scenes: Sequence[Scene]) -> list[str]:
        """Call it before the long job: it refuses what cannot be run."""
        possible = [name for name, (applies, _) in STUDIES.items() if applies(preset)]
        if not possible:
            raise UsageError(
                f"No study applies to {preset.name}; use stemgan, multichannel or a preset with "
                "several channels."
            )
        for name in [*self.names, *(["transfer"] if self.sources else [])]:
            if name not in possible:
                raise UsageError(
                    f"{preset.name} has no study {name!r}; choose among {', '.join(possible)}."
                )
        if "transfer" in possible and len(scenes) == 1 and not self.sources:
            if "transfer" in self.names:
                raise UsageError("Transfer needs a second scene; name one with --transfer-from.")
            possible.remove("transfer")
        wanted = {*self.names, *(["transfer"] if self.sources else [])} if self.names else possible
        return [name for name in possible if name in wanted]

    def run(self, method: Recipe, scenes: Sequence[Scene], runs: Runs, findings: Findings) -> None:
        for number, scene in enumerate(scenes):
            # Each scene from the one before it, since all pairs would be too many to train.
            sources = self.sources or [scenes[number - 1]]
            for name in self.chosen(method.preset, scenes):
                runs.progress.start(f"{scene.name}, study: {name}", None)
                STUDIES[name][1](Bench(name, scene, method, runs, findings, self.steps, sources))
