"""`tenure explore kopf_widget.py` finds the leaks of an ordinary kopf operator. It needs kopf installed."""

import sys
from pathlib import Path

from widget_steps import STEPS
from widget_store import store

from tenure.explorer import Command, Scenario

CRD = Path(__file__).with_name("config") / "crd"
OPERATOR = Path(__file__).with_name("kopf_operator.py")

scenario = Scenario(
    subject=Command(
        sys.executable,
        "-m",
        "kopf",
        "run",
        "--standalone",
        "--all-namespaces",
        OPERATOR,
        env={"STORE": "$provider"},
    ),
    crds=[CRD],
    provider=store,
    steps=STEPS,
    patience=5,
)
