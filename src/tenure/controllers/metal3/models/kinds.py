"""Templates, claims and data."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from tenure import IMMUTABLE, Column, Model, Problem, Ref, Resource, Rule, Schema, kind_of, resource
from tenure.controllers.metal3.models import conversion
from tenure.controllers.metal3.models.fields import Count, Text, keyed_by
from tenure.controllers.metal3.models.metadata_spec import MetaData
from tenure.controllers.metal3.models.network_spec import NetworkData
from tenure.controllers.metal3.models.problems import metadata_problems, network_problems

GROUP = "infrastructure.cluster.x-k8s.io"
LONGEST_MESSAGE = 512

Name = Annotated[str, Schema(min_length=1, max_length=253)]

_ERROR = Column("Error", ".status.errorMessage", wide=True)


def _fixed(name: str) -> Rule:
    now, before = f"self.{name}", f"oldSelf.{name}"
    return Rule(
        f"has({now}) ? has({before}) && {now} == {before} : !has({before})", f"{name} cannot be changed"
    )


class Reference(Model):
    """Another object."""

    name: Name = ""
    """Its name."""
    namespace: Name = ""
    """Its namespace; by default this object's."""

    def within(self, namespace: str) -> str:
        """The name, or an empty string if the object is in another namespace."""
        return self.name if self.namespace in ("", namespace) else ""


class TemplateSpec(Model):
    """What to render for each machine. To change it, roll out a new template."""

    cluster_name: Annotated[str, Schema(max_length=512)] = ""
    """Deprecated, and without effect."""
    meta_data: MetaData | None = None
    network_data: NetworkData | None = None


class HeldIndex(Model):
    """An index that is in use."""

    name: Text
    """The claim that has it."""
    index: Count
    """The index."""


class TemplateStatus(Model):
    """The indexes in use."""

    indexes: Annotated[tuple[HeldIndex, ...], keyed_by("index")] = ()
    """The lowest 512 of them."""
    last_updated: datetime | None = None
    """When that list last changed."""


@resource(
    f"{GROUP}/v1beta2",
    short_names=["m3dt", "m3datatemplate", "m3datatemplates", "metal3dt", "metal3datatemplate"],
    categories=["cluster-api"],
    labels={"clusterctl.cluster.x-k8s.io/move": ""},
    older=[conversion.TEMPLATE],
)
class Metal3DataTemplate(Resource):
    """Describes the metaData and networkData of a group of machines, and numbers them."""

    spec: Annotated[TemplateSpec, _fixed("metaData"), _fixed("networkData")] = TemplateSpec()
    status: TemplateStatus = TemplateStatus()

    def problems(self) -> Iterator[Problem]:
        if self.spec.cluster_name:
            yield Problem("spec.clusterName", "is deprecated and has no effect", warning=True)
        yield from metadata_problems(self.spec.meta_data or MetaData())
        yield from network_problems(self.spec.network_data or NetworkData())


class ClaimSpec(Model):
    """Which template to use."""

    template: Reference = Reference()
    """The template, which must be in the same namespace."""


class ClaimStatus(Model):
    """What became of the claim."""

    rendered_data: Reference | None = None
    """The Metal3Data, as soon as it exists."""
    error_message: Text | None = None
    """Why the last attempt failed."""


@resource(
    f"{GROUP}/v1beta2",
    short_names=["m3dc", "m3dataclaim", "m3dataclaims", "metal3dc", "metal3dataclaim"],
    categories=["cluster-api"],
    columns=[Column("Template", ".spec.template.name"), Column("Data", ".status.renderedData.name"), _ERROR],
    older=[conversion.CLAIM],
)
class Metal3DataClaim(Resource):
    """One machine's request for an index of a template."""

    spec: Annotated[ClaimSpec, IMMUTABLE] = ClaimSpec()
    status: ClaimStatus = ClaimStatus()

    @property
    def template(self) -> Ref | None:
        return template_ref(self.namespace, self.spec.template.within(self.namespace))

    def problems(self) -> Iterator[Problem]:
        if not self.spec.template.name:
            yield Problem("spec.template.name", "is required")
        elif self.namespace and self.template is None:
            yield Problem("spec.template.namespace", f"must be empty or {self.namespace}, the claim's own")


class SecretName(Model):
    """A Secret in the same namespace."""

    name: str = ""
    """Its name."""
    namespace: str = ""
    """This object's namespace."""


class DataSpec(Model):
    """Whose data this is, and where it goes."""

    index: Count | None = None
    """The number of this machine among those of the template."""
    template: Reference = Reference()
    """The template."""
    claim: Reference = Reference()
    """The claim."""
    meta_data: SecretName | None = None
    """The Secret for metaData; by default <Metal3Machine>-metadata."""
    network_data: SecretName | None = None
    """The Secret for networkData; by default <Metal3Machine>-networkdata."""


class DataStatus(Model):
    """Whether the Secrets can be used."""

    ready: bool | None = None
    """Every Secret that the template calls for exists."""
    error_message: Text | None = None
    """Why the last attempt failed."""


_SAME_INDEX = Rule(
    "(has(self.index) ? self.index : 0) == (has(oldSelf.index) ? oldSelf.index : 0)",
    "index cannot be changed",
)


@resource(
    f"{GROUP}/v1beta2",
    plural="metal3datas",
    short_names=["m3d", "m3data", "m3datas", "metal3d", "metal3data"],
    categories=["cluster-api"],
    columns=[Column("Claim", ".spec.claim.name"), Column("Ready", ".status.ready", "boolean"), _ERROR],
    older=[conversion.DATA],
)
class Metal3Data(Resource):
    """One index of a template, with the addresses and Secrets that belong to it."""

    spec: Annotated[DataSpec, _SAME_INDEX, _fixed("template"), _fixed("claim")] = DataSpec()
    status: DataStatus = DataStatus()

    @property
    def index(self) -> int:
        return self.spec.index or 0

    @property
    def template(self) -> Ref | None:
        return template_ref(self.namespace, self.spec.template.name)

    def problems(self) -> Iterator[Problem]:
        # Only for a new object: stored ones may date from when names were made differently.
        name = f"{self.spec.template.name}-{self.index}"
        is_new = not self.metadata.resource_version
        if is_new and self.template and self.spec.index is not None and self.name != name:
            yield Problem("metadata.name", f"must be {name}, after its template and index")


def template_ref(namespace: str, name: str) -> Ref | None:
    return kind_of(Metal3DataTemplate).ref(namespace, name) if name else None


def as_error_message(text: str) -> str:
    return text if len(text) <= LONGEST_MESSAGE else text[: LONGEST_MESSAGE - 3] + "..."
