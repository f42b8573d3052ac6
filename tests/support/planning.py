"""Making a plan in a test, behind a proxy that shows any request but a GET."""

import asyncio
import io
import json

from tenure.kube.client.connect import connect
from tenure.kube.files.manifests import parse_manifests
from tenure.kube.model.resource import kind_of
from tenure.lifecycle.settings import Settings
from tenure.planning.planner import Question, make_plan
from tenure.targets import load_targets


def plan_for(proxy, namespace, *targets, apply=(), delete=(), timeout=60, **settings):
    """`apply` has manifests as dicts, and `delete` pairs of a model and a name."""
    text = "\n---\n".join(map(json.dumps, apply)).encode()
    question = Question(
        manifests=parse_manifests(io.BytesIO(text), "<test>"),
        deletions=[(kind_of(model), name) for model, name in delete],
        namespace=namespace,
        timeout=timeout,
    )

    # Other tests leave cluster-scoped pools and instances behind.
    controllers = [each for each in load_targets(targets) if each.kind.namespaced]

    async def work():
        async with await connect(proxy.kubeconfig) as client:
            chosen = Settings(**{"namespace": namespace, **settings})
            return await make_plan(controllers, client, chosen, question)

    before = len(proxy.writes())
    plan = asyncio.run(work())
    assert proxy.writes()[before:] == []
    return plan


def actions(plan):
    """Each change as its action, its slot or child without the namespace, and its ID if it has one."""
    return [
        " ".join(filter(None, [c.action, c.slot or (c.child and c.child.rpartition("/")[2]), c.id]))
        for c in plan.changes
    ]


def reasons(plan):
    return [remark.reason for remark in plan.unknown]


def fields(plan):
    """By ID, or else by detail: each field that changes, with its value before and after."""
    return {
        change.id or change.detail: [
            (each.field, *(value and json.loads(value) for value in (each.before, each.after)))
            for each in change.fields
        ]
        for change in plan.changes
    }
