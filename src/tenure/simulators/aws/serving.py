"""Serving the simulator on loopback."""

import os

from aiohttp import web


def forget_users_profile() -> None:
    """Call it before importing moto, which makes SDK sessions of its own."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull, AWS_EC2_METADATA_DISABLED="true"
    )


def serve(port: int) -> None:
    forget_users_profile()
    from tenure.simulators.aws.server import Simulator

    app = web.Application(client_max_size=1 << 28)
    app.router.add_route("*", "/{path:.*}", Simulator().handle)
    web.run_app(app, host="127.0.0.1", port=port, access_log=None)
