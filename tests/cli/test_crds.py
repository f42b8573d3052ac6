import json
import subprocess

from tenure.kube.schema.crd import is_stand_in
from tests.support.command import tenure


def test_kubectl_takes_the_output_and_the_server_accepts_it(control_plane, tmp_path):
    target = tmp_path / "lamps.py"
    target.write_text(
        "from tenure import Resource, controller, resource\n"
        "@resource('crds.tenure.dev/v1')\nclass Lamp(Resource): pass\n"
        "@controller(Lamp)\nasync def lamp(lamp, ctx): pass\n"
    )
    kubectl = [control_plane.kubectl, "--kubeconfig", control_plane.kubeconfig, "--cache-dir", tmp_path]
    command = [*kubectl, "create", "--dry-run=server", "-oname", "-f-"]
    result = subprocess.run(command, input=tenure("crds", target).stdout, capture_output=True, text=True)
    assert result.stdout.endswith("/lamps.crds.tenure.dev\n"), result.stderr


def test_stand_ins_for_other_projects_kinds_come_only_on_request():
    def printed(*flags):
        crds = json.loads(tenure("crds", "ipam", "-o", "json", *flags).stdout)["items"]
        return {crd["spec"]["names"]["kind"]: is_stand_in(crd) for crd in crds}

    own, everything = printed(), printed("--with-dependencies")
    assert "InClusterIPPool" in own
    assert everything["IPAddressClaim"]
    assert {kind: False for kind, stands_in in everything.items() if not stands_in} == own
