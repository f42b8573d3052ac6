"""`tenure explore tenure_widget.py` finds nothing wrong with the widget operator on Tenure."""

from pathlib import Path

from widget_steps import STEPS
from widget_store import store

from tenure.explorer import Controllers, Scenario

scenario = Scenario(
    subject=Controllers(Path(__file__).with_name("tenure_operator.py"), store="$provider"),
    provider=store,
    steps=STEPS,
)
