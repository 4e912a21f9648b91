"""A learned camera, in memory."""

from collections import UserDict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from oddframe.arrays import Array
from oddframe.detection import suppression as suppression
from oddframe.detection.budget import BlockMaxima, supported_rate
from oddframe.detection.calibration import Calibration
from oddframe.detection.detector import Detector, Scale
from oddframe.detection.ensemble import Ensemble, LocalEnsemble
from oddframe.detection.fitting import calibrate
from oddframe.detection.held_out import HeldOut
from oddframe.detection.marks import MarkFilter, Marks
from oddframe.detection.observer import Observer
from oddframe.detection.readings import Readings
from oddframe.detection.teaching import Teaching
from oddframe.detection.view import RECOGNISED, View
from oddframe.devices import Device
from oddframe.events.builder import EventBuilder, Rules
from oddframe.events.updates import Findings
from oddframe.footage.coverage import Coverage
from oddframe.footage.frame import Geometry
from oddframe.footage.recorders.recordings import Recording
from oddframe.model.preset import Preset
from oddframe.predictors.base import Channel, Fitted, Network
from oddframe.predictors.runtime import check_device, open_network


class _Widened(UserDict[str, Array]):
    """Half precision is only for storage. What only learning reads is never asked for."""

    def __getitem__(self, name: str) -> Array:
        if self.data[name].dtype == np.float16:
            self.data[name] = self.data[name].astype(np.float32)
        return self.data[name]


@dataclass(frozen=True)
class Predictors:
    """Everything that is learned before calibration."""

    preset: Preset
    geometry: Geometry
    view: View
    fitted: tuple[Fitted, ...]  # in the preset's order
    device: Device = "cpu"  # where the networks run

    def __getstate__(self) -> dict[str, Any]:
        """A worker process opens the networks for itself."""
        return {name: value for name, value in vars(self).items() if name != "_shared"}

    @property
    def lead_in_s(self) -> float:
        """A reading depends on no more of the recording before it than this."""
        longest = max(predictor.lead_in_s for predictor in self.preset.predictors)
        return longest + suppression.WARM_UP_S + 5

    def observer(self, ensemble: Ensemble | None = None) -> Observer:
        """Give an `ensemble` if these predictors run elsewhere."""
        return Observer(ensemble or self.ensemble(), self.preset.channels)

    def ensemble(self) -> Ensemble:
        started = [
            settings.start(self.geometry, *shared)
            for settings, shared in zip(self.preset.predictors, self._shared, strict=True)
        ]
        return LocalEnsemble(self.geometry, self.view, self.preset.steady, started)

    def close(self) -> None:
        """Frees the open networks and widened arrays, once no ensemble uses them."""
        vars(self).pop("_shared", None)

    @cached_property
    def _shared(self) -> list[tuple[Mapping[str, Array], dict[str, Network]]]:
        return [
            (
                _Widened(fitted.arrays),
                {name: open_network(graph, self.device) for name, graph in fitted.networks.items()},
            )
            for fitted in self.fitted
        ]


@dataclass(frozen=True)
class Trained:
    predictors: Predictors
    calibration: Calibration
    held_out: HeldOut
    summary: dict[str, Any] = field(default_factory=dict)  # of the footage and of the run
    teaching: Teaching | None = None  # from an operator's labels
    maxima: BlockMaxima | None = None  # where hours of footage were held out
    marks: Marks | None = None  # an operator's, as this model sees them

    @property
    def debounce(self) -> bool:
        """Whether it is held to a budget, which brief alarms would use up."""
        return self.maxima is not None

    def on(self, device: Device) -> "Trained":
        check_device(device)
        return replace(self, predictors=replace(self.predictors, device=device))

    def calibration_for(self, channels: Sequence[Channel]) -> Calibration:
        """As learning would have set it with only these channels."""
        rate, budget = self.predictors.geometry.rate, self.summary["budget"]
        return calibrate(self.held_out, channels, rate, budget, self.maxima)

    def held_to(self, budget: float, maxima: BlockMaxima) -> "Trained":
        """With its alarm set from what a model like it made of far more footage."""
        channels, rate = self.predictors.preset.channels, self.predictors.geometry.rate
        calibration = calibrate(self.held_out, channels, rate, budget, maxima)
        supported = {
            "held_back_seconds": round(maxima.seconds, 1),
            "false_events_a_day": round(supported_rate(budget, maxima.seconds), 2),
        }
        return replace(
            self, calibration=calibration, maxima=maxima, summary=self.summary | supported
        )

    def taught_as(self, earlier: "Trained") -> "Trained":
        """With the teaching of an earlier model of the same camera, if that has one."""
        teaching = earlier.teaching
        if not (teaching and {*teaching.values} <= {*(self.held_out.psnrs.dtype.names or ())}):
            return self
        carried = teaching.carried(earlier.calibration, self.calibration, self.held_out)
        return replace(self, teaching=carried)

    def shares_its_view(self, other: "Trained") -> bool:
        own, theirs = (model.predictors.view.references[0] for model in (self, other))
        return own.shape == theirs.shape and np.corrcoef(own.flat, theirs.flat)[0, 1] >= RECOGNISED

    def for_recording(self, recording: Recording) -> "Trained":
        """The model that judges this recording. Only `find` has one for each."""
        return self

    def detector(self, *, sensitivity: float = 1.0, maps: bool = False) -> Detector:
        return Detector(self.predictors.observer(), self.scale(sensitivity), maps=maps)

    def scale(self, sensitivity: float = 1.0) -> Scale:
        """For a detector of this model, or of any other that has the same `predictors`."""
        geometry, channels = self.predictors.geometry, self.predictors.preset.channels
        mark_filter = None
        if self.marks:
            mark_filter = MarkFilter(self.marks, geometry, channels, self.calibration, sensitivity)
        return Scale(self.calibration, sensitivity, self.teaching, mark_filter)

    def event_rules(self, size: tuple[int, int] | None = None) -> Rules:
        """For footage whose pictures are this wide and high, or else of the model's own size."""
        geometry, usual = self.predictors.geometry, self.calibration.camera
        size = size or (geometry.width, geometry.height)
        # A sub-stream that has to be enlarged is soft for good, and would never be watched.
        if size[0] < geometry.width or size[1] < geometry.height:
            usual = usual | {"sharpness": 0.0}
        channels, aspect = self.predictors.preset.channels, geometry.width / geometry.height
        return Rules(channels, usual, geometry.rate, size, self.debounce, aspect, marks=self.marks)

    def findings(self, name: str, pieces: Iterable[Readings], coverage: Coverage) -> Findings:
        """The events, unnumbered, and the notices in the readings of one recording."""
        rules = self.event_rules((coverage.width, coverage.height))
        return EventBuilder(rules, name).run(pieces, coverage)
