"""A login for tests that may do exactly what an installation of the controllers could."""

from __future__ import annotations

import asyncio
import hashlib
import json
from collections.abc import Sequence
from typing import Any

from tenure.install.rbac import LEASES, controller_rules
from tenure.kube.client.api import Client
from tenure.kube.client.apply import apply
from tenure.lifecycle.declare.controller import Controller

_RBAC = "rbac.authorization.k8s.io"


async def restricted_token(client: Client, controllers: Sequence[Controller[Any]]) -> str:
    """Returns the token once its RBAC rules are in effect."""
    rules = [*controller_rules(controllers), LEASES]
    name = "tenure-" + hashlib.sha256(json.dumps(rules).encode()).hexdigest()[:10]
    account = {"kind": "ServiceAccount", "name": name, "namespace": "default"}
    header = {"apiVersion": f"{_RBAC}/v1", "metadata": {"name": name}}
    await apply(client, {**header, "apiVersion": "v1", "kind": "ServiceAccount"}, namespace="default")
    await apply(client, {**header, "kind": "ClusterRole", "rules": rules})
    role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": name}
    await apply(client, {**header, "kind": "ClusterRoleBinding", "roleRef": role, "subjects": [account]})
    action = {"verb": "create", "group": "events.k8s.io", "resource": "events"}
    review = {"spec": {"user": f"system:serviceaccount:default:{name}", "resourceAttributes": action}}
    reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    while not json.loads(await client.send("POST", reviews, review))["status"]["allowed"]:
        await asyncio.sleep(0.01)
    request = {"spec": {"expirationSeconds": 7 * 24 * 3600}}
    reply = await client.send("POST", f"/api/v1/namespaces/default/serviceaccounts/{name}/token", request)
    return str(json.loads(reply)["status"]["token"])
