"""Kubeconfig files in whatever form a test needs."""

import json


def write_kubeconfig(path, *, cluster, user=None, name="c", current=True, **context):
    config = {
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
        "current-context": name if current else "",
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(config))
    return path
