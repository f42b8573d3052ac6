"""The kopf operator that secret_copier.py replaces. It needs kopf installed, and kubectl on the PATH."""

import json
import subprocess

import kopf

HOME = "shared"
LABEL = "example.com/copy"
COPY_OF = "example.com/copy-of"
SOURCES = {"labels": {LABEL: kopf.PRESENT}, "when": lambda namespace, **_: namespace == HOME}


def kubectl(*arguments, body=None):
    done = subprocess.run(["kubectl", *arguments], input=json.dumps(body), capture_output=True, text=True)
    if done.returncode:
        raise kopf.TemporaryError(done.stderr, delay=5)
    return done.stdout


def items(*arguments):
    return json.loads(kubectl("get", "-ojson", *arguments))["items"]


def same_named(name):
    """By namespace: whether the Secret of this name there is a copy."""
    found = (each["metadata"] for each in items("secrets", "-A", f"--field-selector=metadata.name={name}"))
    return {m["namespace"]: m.get("annotations", {}).get(COPY_OF) == f"{HOME}/{name}" for m in found}


@kopf.on.create("secrets", **SOURCES)
@kopf.on.update("secrets", **SOURCES)
def copy_everywhere(name, body, **_):
    is_copy = same_named(name)
    for namespace in (each["metadata"]["name"] for each in items("namespaces")):
        if is_copy.get(namespace, True):
            metadata = {"name": name, "namespace": namespace, "annotations": {COPY_OF: f"{HOME}/{name}"}}
            copy = {key: body.get(key) for key in ("apiVersion", "kind", "type", "data")}
            verb = "replace" if namespace in is_copy else "create"
            kubectl(verb, "--validate=false", "-f-", body=copy | {"metadata": metadata})


@kopf.on.create("namespaces")
def fill_namespace(**_):
    for source in items("secrets", f"-n{HOME}", f"-l{LABEL}"):
        if "deletionTimestamp" not in source["metadata"]:
            copy_everywhere(source["metadata"]["name"], source)


@kopf.on.delete("secrets", **SOURCES)
def delete_copies(name, **_):
    for namespace, is_copy in same_named(name).items():
        if is_copy:
            kubectl("delete", "secret", f"-n{namespace}", "--ignore-not-found", "--", name)
