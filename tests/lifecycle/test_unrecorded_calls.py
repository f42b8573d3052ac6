"""Calls to a provider that belong to no ledger entry, and deletion policies by slot."""

from tenure import controller
from tests.support.objects import finalizers
from tests.support.widgets import TaggedThings, Widget, WidgetStatus, site_of, widget_controller


def calling(method, call, **options):
    async def describe(widget, ctx):
        answer = await getattr(ctx, method)("ask the store", TaggedThings, site_of(widget), call)
        return WidgetStatus(id=answer)

    return controller(Widget, drivers=[TaggedThings], **options)(describe)


def test_a_consultation_returns_its_answer_and_records_nothing(shop, run_controllers):
    run_controllers(calling("consult", TaggedThings().account))
    assert shop.ready() == "acme"
    assert finalizers(shop.get()) == []


def test_a_failed_consultation_names_its_purpose_and_its_cause(shop, run_controllers):
    shop.store.faults.answer(503, "closed")
    run_controllers(calling("consult", TaggedThings().account))
    shop.create()
    shop.says("Failed", "cannot ask the store: StoreError: the store answered 503: closed")


def test_the_finalizer_is_stored_before_an_adjustment(shop, run_controllers):
    async def look(at):
        return ",".join(finalizers(shop.get()))

    run_controllers(calling("adjust", look, hold=True))
    assert shop.ready() == "tenure.dev/widget"


def test_a_policy_hook_may_retain_one_slot_alone(shop, run_controllers):
    async def keep_the_second(widget, ctx):
        return {"second": "retain"}

    run_controllers(widget_controller(policy=keep_the_second), time_scale=0.01)
    shop.ready(steps=("first", "second", "third"))
    [kept] = [entry["state"]["id"] for entry in shop.ledger()["entries"] if entry["slot"] == "second"]
    shop.delete()
    assert list(shop.store.things) == [kept]
