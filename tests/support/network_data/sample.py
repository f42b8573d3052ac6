"""A template's networkData with every construct, and inputs to render it from."""

from tenure import Meta, from_json
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.models.foreign import LeasedAddress, Metal3Machine
from tenure.controllers.metal3.models.hosts import BareMetalHost
from tenure.controllers.metal3.rendering.inputs import Inputs

NICS = [{"name": "eth0", "mac": "52:54:00:00:00:0A"}, {"name": "eth0", "mac": "52:54:00:00:00:99"}]
INPUTS = Inputs(
    2,
    Machine(metadata=Meta(name="ma", namespace="ns", labels={"zone": "z1"})),
    Metal3Machine(metadata=Meta(name="m3m", namespace="ns", annotations={"mac": "52-54-00-00-00-0b"})),
    from_json(
        {
            "metadata": {"name": "bmh", "namespace": "ns", "annotations": {"pool": "v4", "text": "a/b"}},
            "spec": {"bootMACAddress": "52:54:00:00:00:0c"},
            "status": {"hardware": {"nics": NICS}},
        },
        BareMetalHost,
    ),
)
LEASES = {
    "v4": LeasedAddress(
        address="10.0.0.5", prefix=20, gateway="10.0.0.1", dns_servers=("10.0.0.2", "10.0.0.3")
    ),
    "v6": LeasedAddress(address="2001:db8::5", prefix=64, gateway="2001:db8::1"),
    "bare": LeasedAddress(address="10.9.0.5"),
}
POOL_NOTE = {"object": "baremetalhost", "annotation": "pool"}

_ETH0 = {"fromHostInterface": "eth0"}
EVERYTHING = {
    "links": {
        "ethernets": [
            {"id": "e0", "type": "phy", "name": "eno1", "macAddress": _ETH0},
            {"id": "e1", "type": "phy", "mtu": 9000, "macAddress": {"string": "52:54:00:00:00:0d", **_ETH0}},
        ],
        "bonds": [
            {
                "id": "b",
                "bondMode": "802.3ad",
                "bondXmitHashPolicy": "layer3+4",
                "bondLinks": ["e0", "e1"],
                "parameters": [{"name": "miimon", "value": 100}],
                "macAddress": _ETH0,
            }
        ],
        "vlans": [{"id": "v", "vlanID": 7, "vlanLink": "b", "macAddress": _ETH0}],
    },
    "networks": {
        "ipv6SLAAC": [{"id": "slaac", "link": "b"}],
        "ipv6DHCP": [{"id": "dhcp6", "link": "v"}],
        "ipv4DHCP": [{"id": "dhcp4", "link": "b"}],
        "ipv6": [
            {
                "id": "six",
                "link": "b",
                "fromPoolRef": {"name": "v6"},
                "routes": [{"network": "::", "gateway": {"fromPoolRef": {"name": "v6"}}}],
            }
        ],
        "ipv4": [
            {
                "id": "four",
                "link": "v",
                "ipAddressFromIPPool": "v4",
                "routes": [
                    {"network": "0.0.0.0", "gateway": {"fromIPPool": "v4"}},
                    {
                        "network": "10.8.0.0",
                        "prefix": 16,
                        "gateway": {"string": "10.0.0.9"},
                        "services": {"dns": ["10.8.0.2"]},
                    },
                ],
            }
        ],
    },
    "services": {"dns": ["10.0.0.2"], "dnsFromIPPool": "v4"},
}
