"""Owner references that lead to a Machine, without Cluster API's CRD for it."""


def owners_to_machine(kube, name, hops):
    """References that reach the Machine in this many steps. A finalizer keeps each step from collection."""
    references = [{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "name": name, "uid": "1"}]
    for _ in range(hops - 1):
        metadata = {"generateName": "hop-", "ownerReferences": references, "finalizers": ["test/keep"]}
        made = kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})["metadata"]
        references = [{"apiVersion": "v1", "kind": "ConfigMap", "name": made["name"], "uid": made["uid"]}]
    return references
