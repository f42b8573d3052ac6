"""Questions that many tests ask about stored objects."""

from tenure.testing import eventually


def condition(obj, type="Ready"):
    """The condition, or an empty dict."""
    conditions = ((obj or {}).get("status") or {}).get("conditions") or ()
    return next((entry for entry in conditions if entry["type"] == type), {})


def wait_for_reason(kube, kind, name, reason, saying="", **where):
    """Waits until Ready has this reason, and this text in its message. Returns the object."""

    def check():
        obj = kube.get(kind, name, **where)
        ready = condition(obj)
        assert ready.get("reason") == reason and saying in ready["message"], ready
        return obj

    return eventually(check)


def wait_until_gone(kube, kind, *names, **where):
    """Without names, waits for every object of the kind."""

    def check():
        left = {obj["metadata"]["name"]: condition(obj) for obj in kube.list(kind, **where)}
        assert not (left.keys() & set(names) if names else left), left
        return True

    eventually(check)


def finalizers(obj):
    return obj["metadata"].get("finalizers", [])


def set_finalizers(kube, kind, name, names, **where):
    kube.patch(kind, name, {"metadata": {"finalizers": names}}, **where)


def annotate(kube, kind, name, annotations, **where):
    kube.patch(kind, name, {"metadata": {"annotations": annotations}}, **where)


def event_notes(kube, name):
    """The reason and message of each event about the object with this name."""
    events = kube.request("GET", f"/api/v1/namespaces/{kube.namespace}/events")["items"]
    return [f"{e['reason']}: {e['message']}" for e in events if e["involvedObject"]["name"] == name]


def wait_for_event(kube, name, saying):
    eventually(lambda: any(saying in note for note in event_notes(kube, name)))


def as_restored(obj, *keep):
    """The object as a restore brings it back: no UID, no status, and of the metadata only `keep`."""
    metadata = {key: value for key, value in obj["metadata"].items() if key in ("name", "namespace", *keep)}
    return {**{key: value for key, value in obj.items() if key != "status"}, "metadata": metadata}


def remove_by_force(kube, kind, name, **where):
    kube.delete(kind, name, **where)
    if kube.get(kind, name, **where):
        set_finalizers(kube, kind, name, None, **where)
