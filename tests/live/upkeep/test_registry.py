import os
import subprocess
import sys

from oddframe.live.upkeep.registry import ModelRegistry

WORDS = "Tür 车道"
WRITE = f"""
import sys
from pathlib import Path
from oddframe.live.upkeep.registry import ModelRegistry
registry = ModelRegistry(Path(sys.argv[1]))
registry.stage()
registry.add(created=0, origin="first", footage_s=1, note={WORDS!a})
registry.change(refused={WORDS!a})
"""


def test_a_model_s_notes_do_not_depend_on_the_locale(tmp_path):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    subprocess.run([sys.executable, "-c", WRITE, tmp_path], env=os.environ | ascii_only, check=True)
    registry = ModelRegistry(tmp_path)
    assert (registry.versions()[0].note, registry.state.refused) == (WORDS, WORDS)
