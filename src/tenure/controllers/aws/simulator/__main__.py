"""`python -m tenure.controllers.aws.simulator PORT` serves on loopback."""

import os
import sys

from aiohttp import web

if __name__ == "__main__":
    # moto makes SDK sessions of its own, which must not depend on the user's profile.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull, AWS_EC2_METADATA_DISABLED="true"
    )
    from tenure.controllers.aws.simulator.server import Simulator

    app = web.Application(client_max_size=1 << 28)
    app.router.add_route("*", "/{path:.*}", Simulator().handle)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None)
