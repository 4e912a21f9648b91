import os
import subprocess
import sys

from oddframe.live.upkeep.versions import Shelf

WORDS = "Tür 车道"
WRITE = f"""
import sys
from pathlib import Path
from oddframe.live.upkeep.versions import Shelf
shelf = Shelf(Path(sys.argv[1]))
shelf.stage()
shelf.add(created=0, origin="first", footage_s=1, note={WORDS!a})
shelf.change(refused={WORDS!a})
"""


def test_a_model_s_notes_do_not_depend_on_the_locale(tmp_path):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    subprocess.run([sys.executable, "-c", WRITE, tmp_path], env=os.environ | ascii_only, check=True)
    shelf = Shelf(tmp_path)
    assert (shelf.versions()[0].note, shelf.state.refused) == (WORDS, WORDS)
