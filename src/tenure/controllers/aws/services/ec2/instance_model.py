"""The Instance object."""

from __future__ import annotations

import base64
from collections.abc import Iterator

from tenure import Column, Problem, resource
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.services.ec2.driver import API_VERSION
from tenure.controllers.aws.services.ec2.generated import (
    InstanceSpec,
    InstanceStatus,
)


@resource(API_VERSION, columns=[Column("ID", ".status.instanceID")])
class Instance(AckResource):
    """One virtual machine. It is never stopped, started or replaced."""

    id_field = "instance_id"
    spec: InstanceSpec | None = None
    status: InstanceStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.spec and {self.spec.min_count, self.spec.max_count} - {None, 1}:
            yield Problem(
                "spec", "minCount and maxCount are ignored; an object is one instance", warning=True
            )
        try:
            user_data_of(self.spec)
        except ValueError:
            yield Problem("spec.userData", "it is not base64")


def user_data_of(spec: InstanceSpec | None) -> bytes | None:
    if spec is None or spec.user_data is None:
        return None
    return base64.b64decode("".join(spec.user_data.split()), validate=True)
