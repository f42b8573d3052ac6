"""Owner references that lead to a Machine, without Cluster API's CRD for it."""

from tenure import Resource, resource


@resource("infrastructure.cluster.x-k8s.io/v1beta1", foreign=True)
class VSphereVM(Resource):
    pass


def owners_to_machine(kube, name, hops):
    """References that reach the Machine in this many steps. A finalizer keeps each step from collection."""
    kube.install_crds(VSphereVM)
    header = {"apiVersion": VSphereVM.__kind__.api_version, "kind": "VSphereVM"}
    references = [{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "name": name, "uid": "1"}]
    for _ in range(hops - 1):
        metadata = {"generateName": "hop-", "ownerReferences": references, "finalizers": ["test/keep"]}
        made = kube.create({**header, "metadata": metadata})["metadata"]
        references = [{**header, "name": made["name"], "uid": made["uid"]}]
    return references
