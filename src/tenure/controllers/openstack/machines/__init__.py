"""OpenStackMachines and their templates, which are built on an OpenStackServer. Start with `controller`.

`server_spec` derives the server, `children` creates it, and `ingress` leads the API's address to a control-
plane machine.
"""
