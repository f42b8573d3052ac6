"""Comparing schemas with upstream's, and drawing objects from them."""

import pytest

from tests.support.crds import upstream_crd


def upstream_schema(kind, version):
    if not (crd := upstream_crd(kind.crd_name)):
        pytest.skip("TENURE_UPSTREAM_CRDS is not set")
    return next(v["schema"]["openAPIV3Schema"] for v in crd["spec"]["versions"] if v["name"] == version)


def outline(node, path=""):
    found = {path: (node["type"], sorted(node.get("enum", ())))}
    for name, inner in node.get("properties", {}).items():
        found |= outline(inner, f"{path}.{name}")
    return found | (outline(node["items"], f"{path}[]") if "items" in node else {})


def drawn(node, chance):
    """A random value with the shape of a schema."""
    match node.get("type", "string"):
        case "object" if "additionalProperties" in node:
            return {key: drawn(node["additionalProperties"], chance) for key in chance.sample("abc", 2)}
        case "object":
            fields, required = node.get("properties", {}).items(), node.get("required", ())
            return {k: drawn(v, chance) for k, v in fields if k in required or chance.random() < 0.6}
        case "array":
            return [drawn(node["items"], chance) for _ in range(chance.randrange(3))]
        case "string":
            return chance.choice(node.get("enum") or ["Ready", "a", "b"])
        case "integer":
            return chance.randrange(3)
    return chance.random() < 0.5


def strangers(value, node, path=""):
    """The paths in a value that the schema lacks, or has with another type."""
    if isinstance(value, dict | list) != (node.get("type") in ("object", "array")):
        return [path]
    if isinstance(value, list):
        return [p for item in value for p in strangers(item, node["items"], path)]
    found = []
    for key, item in value.items() if isinstance(value, dict) and path != ".metadata" else ():
        inner = node.get("properties", {}).get(key, node.get("additionalProperties"))
        found += strangers(item, inner, f"{path}.{key}") if inner else [f"{path}.{key}"]
    return found
