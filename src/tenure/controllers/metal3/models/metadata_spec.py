"""A template's `spec.metaData`."""

from __future__ import annotations

from typing import Annotated

from tenure import Model, Schema, field
from tenure.controllers.metal3.models.fields import Annotation, ByKey, Count, PoolRef, Source, Text


class Entry(Model):
    """One key of the document."""

    key: Text
    """The key to write."""


class FromInterface(Entry):
    """A MAC address of the host. Set either `interface` or `fromBootMAC`."""

    interface: Text | None = None
    """The name of an inspected NIC."""
    from_boot_mac: bool = field(name="fromBootMAC", default=False)
    """Take the MAC address that the host boots from."""


class FromPool(PoolRef):
    """A part of the address that a pool gives this machine."""

    key: Text
    """The key to write."""

    @property
    def pool(self) -> PoolRef:
        return PoolRef(name=self.name, api_group=self.api_group, kind=self.kind)


class FromIndex(Entry):
    """The number offset + index * step, between a prefix and a suffix."""

    offset: Count = 0
    """The number for index 0."""
    step: Annotated[int, Schema(minimum=1, format="int32")] = 1
    """The distance between the numbers of neighbouring indexes."""
    prefix: Text = ""
    """Text before the number."""
    suffix: Text = ""
    """Text after the number."""


class FromName(Entry):
    """The name of an object."""

    object: Source
    """The object to read."""


class FromLabel(FromName):
    """The value of a label, or an empty string."""

    label: Text
    """The name of the label."""


class FromAnnotation(Annotation):
    """The value of an annotation, or an empty string."""

    key: Text
    """The key to write."""


class FromString(Entry):
    """Fixed text."""

    value: Annotated[str, Schema(max_length=512)]
    """The text."""


class MetaData(Model):
    """The sources of a flat map of strings. Where two have the same key, the later list wins."""

    from_host_interfaces: ByKey[FromInterface] = ()
    """MAC addresses."""
    ip_addresses_from_pool: ByKey[FromPool] = ()
    """Addresses, without a prefix length."""
    prefixes_from_pool: ByKey[FromPool] = ()
    """Prefix lengths."""
    gateways_from_pool: ByKey[FromPool] = ()
    """Gateways."""
    dns_servers_from_pool: ByKey[FromPool] = ()
    """DNS servers, separated by commas."""
    indexes: ByKey[FromIndex] = ()
    """Numbers made from the index."""
    namespaces: ByKey[Entry] = ()
    """The namespace."""
    object_names: ByKey[FromName] = ()
    """Names of objects."""
    from_labels: ByKey[FromLabel] = ()
    """Values of labels."""
    from_annotations: ByKey[FromAnnotation] = ()
    """Values of annotations."""
    strings: ByKey[FromString] = ()
    """Fixed text."""
