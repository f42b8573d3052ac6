"""Metal3Remediation and its template."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, Literal

from tenure import Column, Model, Resource, Schema, resource
from tenure.controllers.metal3.models import v1beta1
from tenure.controllers.metal3.models.contract import CONTRACT_LABELS
from tenure.controllers.metal3.models.kinds import GROUP

Phase = Literal["Running", "Waiting", "Deleting machine", "Failed"]


class Strategy(Model):
    """How to bring an unhealthy machine back."""

    type: Literal["Reboot"] | None = None
    """Without it, nothing is done."""
    retry_limit: Annotated[int, Schema(minimum=1, format="int32")] = 1
    """How many more reboots follow the first before the machine is given up."""
    timeout_seconds: Annotated[int, Schema(minimum=100, format="int32")] = 600
    """How long each reboot has to make the machine healthy."""


class RemediationSpec(Model):
    """What to try."""

    strategy: Strategy | None = None


class RemediationStatus(Model):
    """How far the remediation has come."""

    phase: Phase | None = None
    """Running while the host is switched off, and Waiting while it comes back. The other two are final."""
    retry_count: Annotated[int, Schema(minimum=1, format="int32")] | None = None
    """How many reboots have followed the first."""
    last_remediated: datetime | None = None
    """When the present attempt began."""


@resource(
    f"{GROUP}/v1beta2",
    short_names=["m3r", "m3remediation"],
    categories=["cluster-api"],
    columns=[
        Column("Phase", ".status.phase"),
        Column("Retry count", ".status.retryCount", "integer"),
        Column("Retry limit", ".spec.strategy.retryLimit", "integer"),
        Column("Last Remediated", ".status.lastRemediated", "date"),
    ],
    labels=CONTRACT_LABELS,
    older=[v1beta1.REMEDIATION],
)
class Metal3Remediation(Resource):
    """A MachineHealthCheck's request to reboot the host of an unhealthy Machine."""

    spec: RemediationSpec = RemediationSpec()
    status: RemediationStatus = RemediationStatus()


class RemediationPattern(Model):
    """What each Metal3Remediation starts as."""

    spec: RemediationSpec


class RemediationTemplateSpec(Model):
    """The pattern."""

    template: RemediationPattern


class RemediationTemplateStatus(Model):
    """Nothing writes this."""

    status: RemediationStatus | None = None


@resource(
    f"{GROUP}/v1beta2",
    short_names=[
        "m3rt",
        "m3remediationtemplate",
        "m3remediationtemplates",
        "metal3rt",
        "metal3remediationtemplate",
    ],
    categories=["cluster-api"],
    # No Cluster owns a template that a MachineHealthCheck names.
    labels={**CONTRACT_LABELS, "clusterctl.cluster.x-k8s.io/move": ""},
    older=[v1beta1.REMEDIATION_TEMPLATE],
)
class Metal3RemediationTemplate(Resource):
    """The pattern for the Metal3Remediations of a MachineHealthCheck."""

    spec: RemediationTemplateSpec
    status: RemediationTemplateStatus = RemediationTemplateStatus()
