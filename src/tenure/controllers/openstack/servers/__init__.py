"""OpenStackServers: a server with its ports, trunks and volumes."""
