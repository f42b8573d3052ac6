"""OpenStackMachines and their templates, which are built on an OpenStackServer. Start with `controller`."""
