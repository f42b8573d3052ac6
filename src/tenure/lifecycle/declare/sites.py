"""What the runtime needs to know about a driver's site: its model, and the Secrets that it names."""

from __future__ import annotations

import functools
import typing
from collections.abc import Iterator
from typing import Any

from tenure.kube.model.base import Model, bare, fields_of, to_json
from tenure.lifecycle.declare.driver import Driver, SecretRef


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


def names_secrets(hint: Any) -> bool:
    hint = bare(hint)
    if isinstance(hint, type) and issubclass(hint, Model):
        return issubclass(hint, SecretRef) or any(names_secrets(field.type) for field in fields_of(hint))
    return any(map(names_secrets, typing.get_args(hint)))


def secret_names(value: object) -> Iterator[str]:
    if isinstance(value, SecretRef):
        yield value.name
    elif isinstance(value, Model):
        for name in value.__struct_fields__:
            yield from secret_names(getattr(value, name))
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from secret_names(item)
