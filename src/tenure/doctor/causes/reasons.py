"""The next step for each reason that Tenure controllers report.

The column "What to do" in the manual's page on reasons is written from this table, by `make reference`.
"""

from __future__ import annotations

from tenure.lifecycle.ledger.policies import DELETION_POLICY

_RETAIN = f"annotate the object with {DELETION_POLICY}=retain"
STEPS = {
    **dict.fromkeys(
        ("Busy", "Updating", "Deleting", "NotVisibleYet", "ProviderBusy"), "wait: the provider is working"
    ),
    **dict.fromkeys(
        ("LedgerTooNew", "UnknownDriver", "LedgerForeign"),
        "run the release or controller that wrote the ledger",
    ),
    **dict.fromkeys(("LedgerCorrupt", "LedgerMissing"), "put the ledger annotation back from a backup"),
    **dict.fromkeys(("AccountChanged", "SiteChanged"), "put the earlier credentials or place back"),
    **dict.fromkeys(("NotOurs", "AlreadyExists"), "adopt the resource, or choose another name"),
    **dict.fromkeys(("InUse", "DependencyViolation"), "remove what still uses it; Tenure retries by itself"),
    **dict.fromkeys(
        ("ChildDeleting", "DependencyDeleting", "DependencyNotReady"),
        "look at the object that the message names",
    ),
    **dict.fromkeys(("InvalidSpec", "Undecodable"), "fix the field that the message names"),
    **dict.fromkeys(
        ("SlotKept", "ChildKept"), "have the controller ask for it again, or keep, drop or rename it"
    ),
    **dict.fromkeys(
        ("InvalidSite", "InvalidPolicy", "InvalidRecord"),
        "fix the value that the message names, in the spec or the code",
    ),
    "Ambiguous": "remove the marker from the copies, or name the right one with `tenure.dev/outcome`",
    "ApiServerSlow": "wait: Tenure stores the ledger again, and then sends the create",
    "AwaitingMove": "do what the message asks of the old object or of the new one",
    "BeingUndeleted": "run `tenure undelete` again, if it is not running",
    "CannotIgnore": "put the provider's value into the spec, or stop ignoring the field",
    "ChildDeleted": "run `tenure undelete` on the child, or remove its annotation `tenure.dev/passed-from`",
    "DeletionProtected": "run `tenure undelete` to get the object back, or lift the protection",
    "Drifted": "change the spec or the resource until they agree, or remove `tenure.dev/drift`",
    "MoveBlocked": "remove the obstacle that the message names, or give the rename up",
    "MoveUnproven": "restore the namespace `tenure-tombstones` from the same backup",
    "MovedAway": "delete this object; its resources stay with its successor",
    "BeingMoved": "wait; if the move was given up, remove the annotation that the message names",
    "BucketNotEmpty": f"empty the bucket, old versions included. To keep it instead, {_RETAIN}, "
    "and later adopt it again with services.k8s.aws/adoption-policy",
    "CannotAdopt": "give the driver a `mark` method, or stop adopting",
    "DependencyMissing": "create the object that the message names, or put it back",
    "Failed": "fix the error at the end of the message; Tenure retries by itself",
    "HadResource": "adopt the earlier resource, or set `tenure.dev/outcome` to start empty",
    "HeldByAnother": "delete the holder with the policy retain, or set `tenure.dev/take-over` "
    "as the message says",
    "HeldElsewhere": "manage it from the other cluster; take over only if that cluster is gone for good",
    "InvalidAnnotation": "fix or remove the annotation",
    "LedgerFull": "spread the resources over more objects",
    "NeverSeen": "let the credentials read what they create",
    "NotAllowed": "add this namespace to `allowedNamespaces` of the object that the message names",
    "NotAwaited": "add the missing `await`",
    "NotConverging": "write the field as the provider stores it, or stop whatever changes it back",
    "NotFound": "create the resource, or correct what names it",
    "NotInstalled": "install the CRD",
    "NotPruned": "fix the error that the controller caught; until then nothing is removed",
    "OutcomeUnknown": "wait for the settle window to end. If the message asks for it, "
    "look at the provider and set `tenure.dev/outcome`",
    "PartlyListed": "let the credentials read the resources that the message names",
    "Paused": "end the pause that the message or the controller's log names",
    "PolicyUnknown": f"annotate the object with `{DELETION_POLICY}`, as `delete` or `retain`",
    "PoolExhausted": "add addresses to the pool, or release some",
    "PoolShared": "use another pool, or stop the other instance that allocates from this one",
    "Refused": "fix what the provider's error names; Tenure retries by itself",
    "SlotTaken": "drop one of the two slots, or choose another name",
    "StepUnknown": "find out whether the step has run, and set `tenure.dev/outcome` as the message says",
    "TaskRunning": "let the controller's background task end when it is cancelled",
    "Throttled": "wait: the provider is limiting requests, and Tenure retries by itself",
    "Vanished": "restore the resource at the provider, or set `tenure.dev/outcome` to start empty",
}


def next_step(reason: str, *, deleting: bool) -> str:
    step = STEPS.get(reason, "fix what the message names; Tenure retries by itself")
    if deleting and (reason == "Failed" or reason not in STEPS):
        return f"{step}. To let the object go and keep its resources, {_RETAIN}"
    return step
