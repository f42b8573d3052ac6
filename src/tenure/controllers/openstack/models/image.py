"""The Image of the OpenStack Resource Controller, which is only ever read."""

from __future__ import annotations

from tenure import Conditions, Model, Resource, resource


class ImageStatus(Model):
    """The part of an Image's status that Tenure reads."""

    id: str = ""
    """Its ID in Glance."""
    conditions: Conditions = ()
    """Available and Progressing."""


@resource("openstack.k-orc.cloud/v1alpha1", foreign=True)
class Image(Resource):
    """An image in Glance."""

    status: ImageStatus = ImageStatus()
