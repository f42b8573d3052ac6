"""What is built on an OpenStackServer: machines, their templates and the bastion."""
