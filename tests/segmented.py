from oddframe.footage.clips import Clip
from oddframe.footage.recorders.recordings import Part, Recording
from oddframe.learning.segments import Segment


def segment_of(seconds, name="a", path=None, start=None):
    """The whole of a recording of one file, which need not exist."""
    return Segment(Recording((Part(Clip(name, path, start=start), seconds),)), 0, seconds)
