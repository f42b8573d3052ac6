"""The command `python -m tenure.controllers.aws.simulator PORT`, which serves the AWS simulator."""

import sys

from tenure.simulators.aws.serving import serve

if __name__ == "__main__":
    serve(int(sys.argv[1]))
