"""Whether a marked cyclist on Ped2 is quiet in the next scan, and a skater is still found on time.

    python benchmarks/marks.py DATA --model DIR [--detector detr]

Each event is marked by itself, and its clip is scanned again. If it was a cyclist's, so is
Test012, in which a skater takes the cyclists' path. DIR is not changed.
"""

import argparse
from pathlib import Path

from footage import SCENES

import oddframe

SKATER = "Test012"
CYCLISTS = {f"Test{number:03}" for number in (1, 2, 3, 5, 6, 9, 10, 11)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--detector", default="detr")
    options = parser.parse_args()
    clips, trained = options.data / SCENES["ped2"].test, oddframe.load(options.model).trained
    scan = oddframe.Model(trained).scan(clips, detector=options.detector)
    on_time = min(event.start for event in scan.events if event.clip == SKATER)
    for event in scan.events:
        model = oddframe.Model(trained)
        model.mark(scan, event.id)
        left = model.scan(clips / event.clip, detector=options.detector).events
        line = f"{event.clip} {event.kind:8} {len(left)} events left"
        if event.clip in CYCLISTS:
            found = model.scan(clips / SKATER, detector=options.detector).events
            late = f"{found[0].start - on_time:.1f} s late" if found else "missed"
            line += f"; the skater is {late}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
