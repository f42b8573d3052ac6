import socket

from tenure.local.services import free_port, reserved_port


def test_a_port_is_not_given_out_again_while_its_program_may_still_be_starting():
    for _ in range(4):
        assert len({free_port() for _ in range(250)}) == 250


def test_a_reserved_port_goes_only_to_a_server_that_asks_for_it():
    reserved = {reserved_port() for _ in range(50)}
    for _ in range(5000):
        with socket.create_server(("127.0.0.1", 0)) as stranger:
            assert stranger.getsockname()[1] not in reserved
    for port in reserved:
        socket.create_server(("127.0.0.1", port)).close()
