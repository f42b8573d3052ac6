from tenure.local.services import free_port


def test_a_port_is_not_given_out_again_while_its_program_may_still_be_starting():
    for _ in range(4):
        assert len({free_port() for _ in range(250)}) == 250
