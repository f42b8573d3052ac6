import contextlib

from tenure.controllers.aws.services.ec2.vpc import VPC
from tenure.local import ControlPlane
from tenure.testing.kube import Kube
from tests.support.ack import Ack


def test_vpc_is_deleted_without_the_crds_of_the_kinds_that_could_refer_to_it(aws):
    with ControlPlane() as plane, contextlib.closing(Ack(aws, Kube(plane), plane.kubeconfig)) as ack:
        Kube(plane).install_crds(VPC)
        ack.start()
        ack.make("VPC", {"cidrBlocks": ["10.0.0.0/16"]}).synced().delete().goes()
    assert aws.inventory() == {}
