"""What the IAM kinds share."""

from __future__ import annotations

import json
from typing import Any

from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.kind import P
from tenure.controllers.aws.drivers.named import NamedDriver


class IamDriver(NamedDriver[P]):
    service, arn_key = "iam", "Arn"
    is_global = ignores_case = True
    not_found = ("NoSuchEntity",)
    in_use = ("DeleteConflict",)
    terminal_codes = "InvalidInput", "MalformedPolicyDocument"

    async def was_deleted_by(self, aws: Aws, operation: str, /, **parameters: Any) -> bool:
        """Tries the delete before anything is taken away, since IAM has no dry run to check permissions."""
        return await aws.unless(self.in_use, operation, **parameters) is not None


def as_text(document: object) -> str:
    """The SDK decodes the policy documents in IAM's replies."""
    return document if isinstance(document, str) else json.dumps(document)
