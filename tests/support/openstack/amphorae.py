"""Lets Octavia's real flows run without VMs, and makes them wait or fail while a switch is on.

Like `serve`, this runs in the lab's own environment.
"""

from types import SimpleNamespace

from switches import fail, hold, is_on


def install():
    from octavia.amphorae.drivers.noop_driver.driver import NoopAmphoraLoadBalancerDriver as Amphora
    from octavia.common.clients import NeutronAuth
    from octavia.compute.drivers.noop_driver.driver import NoopComputeDriver as Compute
    from octavia.network.drivers.neutron.allowed_address_pairs import AllowedAddressPairsDriver as Network

    real = SimpleNamespace(build=Compute.build, unplug=Network.unplug_vip, deallocate=Network.deallocate_vip)

    def set_device(port_id, id, owner):
        return NeutronAuth.get_neutron_client().network.update_port(port_id, device_id=id, device_owner=owner)

    # The no-op compute driver expects the no-op network driver. These two do what Nova does to a port.
    def attach(self, compute_id, network_id=None, ip_address=None, port_id=None):
        port = set_device(port_id, compute_id, "compute:nova")
        return SimpleNamespace(port_id=port.id, net_id=port.network_id, fixed_ips=port.fixed_ips)

    def detach(self, compute_id, port_id):
        set_device(port_id, "", "")

    def build(self, *args, **kwargs):
        hold("hold-create")
        fail("fail-create")
        return real.build(self, *args, **kwargs)

    def unplug_vip(self, *args, **kwargs):
        hold("hold-delete")
        return real.unplug(self, *args, **kwargs)

    def deallocate_vip(self, vip):
        fail("fail-delete")
        if is_on("keep-vip-port"):
            return self._delete_security_group(vip, self.get_port(vip.port_id))
        return real.deallocate(self, vip)

    Amphora.update = lambda self, loadbalancer: fail("fail-listener")
    Compute.attach_network_or_port, Compute.detach_port, Compute.build = attach, detach, build
    Network.unplug_vip, Network.deallocate_vip = unplug_vip, deallocate_vip
