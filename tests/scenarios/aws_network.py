"""AWS, on the simulator: a whole network, applied and deleted at once."""

from pathlib import Path

from tenure.explorer import Apply, Delete, Wait
from tenure.kube.files.manifests import read_manifests
from tests.scenarios.aws import scenario

NETWORK = Path(__file__).parents[2] / "examples/aws/network.yaml"
NAMES = [(document.body["kind"], document.body["metadata"]["name"]) for document in read_manifests([NETWORK])]

network = scenario(
    [
        Apply(NETWORK),
        *(Wait(*name) for name in NAMES),
        *(Delete(*name, wait=False) for name in NAMES),
        *(Wait(*name, None) for name in NAMES),
    ]
)
