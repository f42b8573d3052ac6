"""What the runtime needs to know about a driver's site: its model, and the Secrets that it names."""

from __future__ import annotations

import functools
import typing
from collections.abc import Iterator
from typing import Any

from tenure.kube.model.base import Model, bare, fields_of, to_json
from tenure.kube.model.builtin import Secret
from tenure.kube.model.resource import Ref, Resource, kind_of
from tenure.lifecycle.declare.driver import Driver, SecretRef, SharedSecretRef
from tenure.lifecycle.outcomes import Failure


def site_model(driver: Driver[Any, Any, Any] | type[Driver[Any, Any, Any]]) -> type[Model]:
    """The first type argument of `Driver[...]`, through any generic classes in between."""
    model = _cached_site_argument(driver if isinstance(driver, type) else type(driver))
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise TypeError(
            f"driver {driver.name} must subclass Driver[Site, Want, Found], where Site is a Model"
        )
    return model


def _site_argument(cls: Any) -> Any:
    if cls is Driver:
        return vars(cls)["__parameters__"][0]
    for parent in vars(cls).get("__orig_bases__", cls.__bases__):
        origin = typing.get_origin(parent) or parent
        if isinstance(origin, type) and issubclass(origin, Driver):
            site = _site_argument(origin)
            given = dict(zip(getattr(origin, "__parameters__", ()), typing.get_args(parent), strict=False))
            return given.get(site, site)
    return None


_cached_site_argument = functools.lru_cache(maxsize=256)(_site_argument)


def whole_site(value: Any) -> Any:
    """As `to_json`, with the fields that have their defaults: a later version may have other ones."""
    if isinstance(value, Model):
        return {field.wire_name: whole_site(getattr(value, field.name)) for field in fields_of(type(value))}
    if isinstance(value, tuple | list):
        return [whole_site(item) for item in value]
    if isinstance(value, dict) and all(type(key) is str for key in value):
        return {key: whole_site(item) for key, item in value.items()}
    return value if value is None or type(value) in (str, int, bool) else to_json(value)


def names_secrets(hint: Any, *references: type[Model]) -> bool:
    """Whether a type has a reference to a Secret in it, at any depth."""
    seen, left = set(), [hint]
    while left:
        hint = bare(left.pop())
        if not (isinstance(hint, type) and issubclass(hint, Model)):
            left += typing.get_args(hint)
        elif issubclass(hint, references):
            return True
        elif hint not in seen:
            seen.add(hint)
            left += [field.type for field in fields_of(hint)]
    return False


def parts_of(value: object) -> Iterator[object]:
    """A model's value and all the values in it."""
    yield value
    if isinstance(value, Model):
        for name in value.__struct_fields__:
            yield from parts_of(getattr(value, name))
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_of(item)


def locate_secret(ref: SecretRef | SharedSecretRef, via: Resource | None, namespace: str) -> Ref:
    """The Secret that an object in this namespace may read by this reference."""
    if isinstance(ref, SecretRef):
        return kind_of(Secret).ref(namespace, ref.name)
    if via is None or via.namespace or ref not in parts_of(via):
        raise TypeError("pass the cluster-scoped object that holds the SharedSecretRef as `via=`")
    if namespace and ref.allowed_namespaces is not None and namespace not in ref.allowed_namespaces:
        raise Failure("NotAllowed", f"{via.ref} does not have {namespace} in its allowedNamespaces")
    return kind_of(Secret).ref(ref.namespace, ref.name)


def secret_names(value: object) -> Iterator[str]:
    return (part.name for part in parts_of(value) if isinstance(part, SecretRef))
