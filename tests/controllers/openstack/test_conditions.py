"""Upstream's conditions, from the steps of a reconcile."""

import pytest

from tenure import Condition, Meta, Outcome, Resource
from tenure.controllers.openstack.models.status import ClusterStatus
from tenure.controllers.openstack.steps.conditions import report

LOGIN = "OpenStackAuthenticationSucceeded"


def reasons(state, reason, *steps):
    """The last step is the one that ended the reconcile."""
    done = [Condition(type=step, status="True", reason="Ready", message="") for step in steps[:-1]]
    last = Condition(type=steps[-1], status="False", reason=reason, message="why")
    outcome = Outcome(
        object=Resource(metadata=Meta(name="web", generation=1)),
        state=state,
        reason=reason,
        message="why",
        error=None,
        status=ClusterStatus(),
        stored=ClusterStatus(),
        steps=(*done, last),
    )
    return {condition.type: condition.reason for condition in report(outcome).conditions}


@pytest.mark.parametrize(
    ("steps", "shown"),
    [
        (["ExternalNetwork"], {"NetworkReady": "OpenStackError"}),
        (["ExternalNetwork", "Network"], {"NetworkReady": "NetworkCreateFailed"}),
        (["Network", "Router"], {"RouterReady": "RouterCreateFailed"}),
        (["Network", "RouterForSubnet"], {"RouterReady": "OpenStackError"}),
        (["Network", "RouterForSubnet", "Subnet"], {"NetworkReady": "SubnetCreateFailed"}),
        (["ExistingNetwork", "ExistingRouter"], {"NetworkReady": "Ready", "RouterReady": "OpenStackError"}),
        (["SecurityGroups"], {"SecurityGroupsReady": "SecurityGroupCreateFailed"}),
        (["Endpoint", "FailureDomains"], {"APIEndpointReady": "Ready"}),
    ],
)
def test_failed_step_has_upstreams_reason_and_a_half_built_network_is_not_ready(steps, shown):
    assert reasons("failed", "Failed", "Login", *steps) == {LOGIN: "Ready", "Ready": "OpenStackError"} | shown


def test_wait_keeps_its_own_reason_except_in_the_login():
    assert reasons("waiting", "Busy", "Endpoint") == {"APIEndpointReady": "Busy", "Ready": "Busy"}
    assert reasons("waiting", "Busy", "Login") == {LOGIN: "OpenStackAuthenticationFailed", "Ready": "Busy"}
