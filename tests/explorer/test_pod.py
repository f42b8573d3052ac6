from pathlib import Path

import pytest

from tenure.explorer import Command
from tenure.explorer.kubernetes.pod import advice_on, launch_of

VARIABLES = {"kubeconfig": "config", "namespace": "plan-1", "provider_port": "80"}


def launch(*arguments, **env):
    return launch_of(
        Command(*arguments, env=env), VARIABLES, Path("folder"), {"HOME": None, "NS": "$namespace"}
    )


def test_each_port_is_a_fresh_one_and_nothing_else_is_taken_for_a_port():
    made = launch("m", "--a=:$port,:${port}", "$$port $portal $provider_port", B="$port")
    a, b, c = made.ports
    assert made.arguments == ["m", f"--a=:{a},:{b}", "$port $portal 80"] and len({a, b, c}) == 3
    assert (made.env["B"], made.env["NS"], "HOME" in made.env) == (str(c), "plan-1", False)


@pytest.mark.parametrize(
    ("arguments", "env", "which"),
    [
        (["--probe=:$port", "--webhook-port=$port"], {}, 1),
        (["--webhook-port", "$port", "--probe", "$port"], {}, 0),
        (["--enable-webhooks", "--probe=$port", "--webhook-server-addr=127.0.0.1:$port"], {}, 1),
        (["-c", "m --webhook-dir=x --probe $port --webhook-port $port"], {}, 1),
        (["--probe=$port"], {"WEBHOOK_PORT": "$port"}, 1),
        (["--webhook-cert-dir=x", "--probe=$port"], {}, None),
    ],
)
def test_webhook_port_is_the_one_in_a_flag_that_says_so_or_else_the_default(arguments, env, which):
    made = launch("m", *arguments, **env)
    assert made.webhook_port == (9443 if which is None else made.ports[which])


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("listen tcp :8081: bind: address already in use", "$port"),
        ("open /tmp/k8s-webhook-server/serving-certs/tls.crt: no such file or directory", "$cert_dir"),
        ("unshare: unshare failed: Operation not permitted", "$namespace"),
    ],
)
def test_common_deaths_come_with_their_remedy(words, advice):
    assert advice in advice_on(f"starting\n{words}\n")
    assert advice_on("panic: nil map") == ""
