import json

import pytest

from tenure.kube.model.decoding import Undecodable, decode, unknown_spec_fields
from tests.support.gadgets import Gadget, NarrowGadget, gadget


def nested(levels):
    """A gadget with a deep value, and with brackets and quotes in strings on both sides of it."""
    text = json.dumps(gadget(vpcID='[\\"{', extra="@", serial="]}", size=7))
    return text.replace('"@"', '{"]":[' * levels + "]}" * levels).encode()


def test_depth_in_a_field_that_the_model_lacks_does_no_harm():
    assert decode(NarrowGadget, nested(50_000)).spec.size == 7
    unknown = unknown_spec_fields(NarrowGadget.__kind__, nested(50_000))
    assert unknown == ("spec.vpcID", "spec.extra", "spec.serial")


def test_a_value_that_is_too_deep_is_refused_rather_than_shortened():
    assert decode(Gadget, nested(50_000)).error.startswith("Nested too deeply")


def test_an_object_that_does_not_fit_keeps_its_metadata_and_status():
    body = gadget(metadata={"finalizers": ["a/b"]}, size="large") | {"status": {"address": "here"}}
    obj = decode(Gadget, json.dumps(body).encode())
    assert isinstance(obj, Undecodable)
    assert (str(obj.ref), obj.metadata.finalizers, obj.status.address) == ("Gadget a", ("a/b",), "here")


def test_unknown_fields_are_found_inside_lists_but_not_in_maps_or_free_values():
    body = gadget(ports=[{"name": "a"}, {"name": "b", "tls": 1}], weights={"any": 1}, extra={"any": {}})
    assert unknown_spec_fields(Gadget.__kind__, json.dumps(body).encode()) == ("spec.ports[1].tls",)


def test_a_decoded_object_and_its_labels_cannot_be_changed():
    obj = decode(Gadget, json.dumps(gadget(metadata={"labels": {"a": "b"}})).encode())
    with pytest.raises(AttributeError):
        obj.spec.size = 2
    with pytest.raises(TypeError, match="immutable"):
        obj.metadata.labels["a"] = "c"
