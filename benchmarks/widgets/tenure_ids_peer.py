"""The example's operator with a driver that has its IDs stored, as drivers do by default."""

import runpy
from pathlib import Path

from tenure import Tagged

example = runpy.run_path(str(Path(__file__).parents[2] / "examples/explore/tenure_operator.py"))
example["Widgets"].identity = Tagged(settles_within=30)
setup = example["setup"]
