"""Learning a camera's first model from a recorder's files, just as `oddframe learn` would."""

from dataclasses import dataclass

from oddframe import api
from oddframe.errors import OddframeError
from oddframe.footage.clips import Clip
from oddframe.learning.learn import Plan, learn
from oddframe.learning.segments import survey
from oddframe.live.upkeep.refit import Outcome, RefitJob
from oddframe.progress import Progress


@dataclass(frozen=True)
class Archive:
    clips: tuple[Clip, ...]  # in order
    seconds: float  # of footage
    span_s: float  # from its start to its end


@dataclass(frozen=True)
class ArchiveJob(RefitJob):
    archive: Archive


def learn_archive(job: ArchiveJob, progress: Progress) -> Outcome:
    budget = job.budget or Plan.budget
    try:
        plan = Plan(job.preset, minutes=job.minutes, ignored=job.ignored, budget=budget)
        whole, probes, _ = survey(job.archive.clips, None)
        model = learn(whole, probes, plan, progress)
        api.Model(model).save(job.out / "model")
    except (OddframeError, OSError) as error:
        return Outcome(accepted=False, note=f"learning failed ({str(error).rstrip('.')})")
    spans = tuple((start, end) for start, end in model.summary["spans"])
    return Outcome(accepted=True, note="Learned from the recorder's files.", learned_from=spans)
