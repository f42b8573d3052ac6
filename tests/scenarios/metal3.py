"""Metal3: a claim is rendered with an address, then template, claim and data are deleted in every order."""

from tenure.explorer import Apply, Controllers, Delete, Given, Scenario, Wait
from tenure.explorer.faults.plans import AT_A_CALL, AT_A_WATCH
from tests.support import metal3

TEMPLATE, CLAIM, DATA = ("Metal3DataTemplate", "t"), ("Metal3DataClaim", "a"), ("Metal3Data", "t-0")


def one_data_a_claim(state):
    claims = [obj["spec"]["claim"]["name"] for (kind, _), obj in state.objects.items() if kind == DATA[0]]
    assert len(set(claims)) == len(claims), claims


def template_outlasts_its_data(state):
    assert TEMPLATE in state.objects or all(kind != DATA[0] for kind, _ in state.objects)


# The first stage is the same in every order, and a request's fault is over by its end.
IN_THE_FIRST_STAGE = [f"{kind}@1" for kind in AT_A_CALL | AT_A_WATCH]


def deleted_in_order(*order, without=IN_THE_FIRST_STAGE):
    return Scenario(
        subject=Controllers("metal3", "tenure.controllers.ipam.incluster.controllers", data_only=True),
        invariants=[one_data_a_claim, template_outlasts_its_data],
        without=without,
        steps=[
            *map(Given, [metal3.cluster(), metal3.pool(), *metal3.machine("a")]),
            Apply(metal3.template()),
            Apply(metal3.claim("a")),
            Wait(*DATA, lambda data: data["status"]["ready"]),
            *(Delete(*key, wait=False) for key in order),
            *(Wait(*key, None) for key in order),
        ],
    )


template_claim_data = deleted_in_order(TEMPLATE, CLAIM, DATA, without=())
template_data_claim = deleted_in_order(TEMPLATE, DATA, CLAIM)
claim_template_data = deleted_in_order(CLAIM, TEMPLATE, DATA)
claim_data_template = deleted_in_order(CLAIM, DATA, TEMPLATE)
data_template_claim = deleted_in_order(DATA, TEMPLATE, CLAIM)
data_claim_template = deleted_in_order(DATA, CLAIM, TEMPLATE)
