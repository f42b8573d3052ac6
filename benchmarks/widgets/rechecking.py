"""The Tenure peer, with a recheck every few seconds in place of every ten minutes."""

import os
import runpy
from pathlib import Path

_example = runpy.run_path(str(Path(__file__).parents[2] / "examples/explore/tenure_operator.py"))
_example["Widgets"].recheck_every = float(os.environ["RECHECK_EVERY"])
setup = _example["setup"]
