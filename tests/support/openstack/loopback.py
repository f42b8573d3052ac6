"""Keeps an OpenStack service on loopback. It runs in the lab's own environment."""

import socket
import sys

LOCAL = ("127.0.0.1", "::1", "localhost")
ROOT_HELPERS = ("sudo", "privsep-helper", "rootwrap")


def is_allowed(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"):
        address = arguments[1]
        return address is None or (isinstance(address, tuple) and address[0] in LOCAL)
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        return arguments[0] in LOCAL
    if event == "subprocess.Popen":
        return not any(helper in str(arguments[1]) for helper in ROOT_HELPERS)
    return True


def confine(log):
    """Call it before importing a service. Whatever is refused gets a line in the file `log`."""

    def check(event, arguments):
        if not is_allowed(event, arguments):
            with log.open("a") as file:
                print(sys.argv[0], event, arguments[:2], file=file)
            raise PermissionError(f"the lab refuses {event} {arguments[:2]}")

    sys.addaudithook(check)
    socket.gethostname = lambda: "localhost"  # Some libraries look the machine's own name up.

    from oslo_utils import netutils

    # Neutron calls these on import, whatever is configured. To learn the local address, they connect a
    # UDP socket to an outside one.
    netutils.get_my_ipv4, netutils.get_my_ipv6 = lambda: "127.0.0.1", lambda: "::1"
