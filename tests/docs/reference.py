"""Writes the API reference from the docstrings. `make reference` saves it as docs/reference/api.md."""

import ast
import copy
import functools
import importlib
import inspect
import re
import tomllib
from pathlib import Path

from tests.release.surface import MADE_BY_TENURE, MODULES

INTRODUCTION = """# API reference

<!-- fmt:off -->

Import these names from `tenure`, unless their entry names another module.
Most operators need only the first section.
[Models](../write/models.md#built-in-kinds-and-other-projects-crds)
lists the built-in kinds in `tenure.kinds`."""
CONTENTS = tomllib.loads(Path(__file__).with_name("contents.toml").read_text())
FROM_LIBRARIES = {"field": 'Names a field in JSON: `field(default=None, name="vpcID")`.'}
MISSING = "NO DOCSTRING"
FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef


def reference():
    parts = [INTRODUCTION]
    for section, names in CONTENTS.items():
        parts.append(f"## {section}")
        for path, use in names.items():
            module, _, name = path.rpartition(".")
            where = f" Import it from `{module}`." if module in MODULES[1:] else ""
            parts += [f"### `{name}`", f"**{use}**{where}", *entry(module, name)]
    return "\n\n".join(filter(None, parts)) + "\n"


def entry(module, name):
    if name in FROM_LIBRARIES:
        return [FROM_LIBRARIES[name]]
    node, note = definition("tenure.api" if module == "tenure" else module, name)
    if module == "tenure.testing.plugin":
        return [prose(ast.get_docstring(node))]
    if isinstance(node, ast.ClassDef):
        body = describe_class(node, getattr(importlib.import_module(module), name))
    elif isinstance(node, FUNCTIONS):
        body = [code(signature(node)), prose(ast.get_docstring(node))]
    else:
        body = [code(ast.unparse(node)), prose(note)]
    return body


def describe_class(node, value):
    docstring = prose(ast.get_docstring(node))
    if node.name == "Controller":
        return [docstring]
    bases = ", ".join(map(ast.unparse, node.bases))
    header, fields, methods = [f"class {node.name}" + (f"({bases})" if bases else "")], [], []
    if any("kw_only=True" in ast.unparse(decorator) for decorator in node.decorator_list):
        docstring += "\n\nIts fields are keyword-only."
    for member, note in with_notes(node.body):
        name = name_of(member)
        if name == "__init__":
            header += [] if value in MADE_BY_TENURE else [signature(member)]
        elif name == "_":
            fields.append("- The rest are keyword-only:")
        elif name.startswith(("_", "test_")) or not name:
            continue
        elif not isinstance(member, FUNCTIONS):
            fields.append(f"- `{ast.unparse(member)}`" + (f": {' '.join(note.split())}" if note else ""))
        elif "overload" in map(ast.unparse, member.decorator_list):
            continue
        elif ast.get_docstring(member) or not any(hasattr(base, name) for base in value.__bases__):
            methods += [
                f"#### `{node.name}.{name}`",
                code(signature(member)),
                prose(ast.get_docstring(member)),
            ]
    return [code("\n".join(header)), docstring, "\n".join(fields), *methods]


def definition(module, name):
    for node, note in reversed(statements(module)):  # A function comes after its overloads.
        if name_of(node) == name:
            return node, note
        if isinstance(node, ast.ImportFrom) and name in [alias.name for alias in node.names]:
            return definition(node.module, name)
    raise LookupError(f"{module} does not define {name}")


@functools.cache
def statements(module):
    return list(with_notes(ast.parse(inspect.getsource(importlib.import_module(module))).body))


def with_notes(body):
    """Each statement, and the string below it."""
    for node, following in zip(body, [*body[1:], None], strict=True):
        match following:
            case ast.Expr(value=ast.Constant(value=str(note))):
                yield node, inspect.cleandoc(note)
            case _:
                yield node, ""


def name_of(node):
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return getattr(node, "name", "")


def signature(function):
    arguments = copy.deepcopy(function.args)
    for listed in arguments.posonlyargs, arguments.args:
        listed[:] = [argument for argument in listed if argument.arg != "self"]
    result = ast.unparse(function.returns)
    if any("property" in ast.unparse(decorator) for decorator in function.decorator_list):
        return f"{function.name}: {result}"
    start = "".join(f"@{name}\n" for name in map(ast.unparse, function.decorator_list) if name[0] != "_")
    start += f"{'async ' * isinstance(function, ast.AsyncFunctionDef)}def {function.name}("
    text = re.sub(r"(?<=\S)=(?=\S)", " = ", ast.unparse(arguments))
    if len(start.splitlines()[-1] + text + result) > 105:
        # Only a parameter's name is followed by a colon.
        text = "\n    " + re.sub(r", (?=\**\w+: |[*/],)", ",\n    ", text) + ",\n"
    return f"{start}{text}) -> {result}"


def code(text):
    return f"```python\n{text}\n```"


def prose(docstring):
    text, _, arguments = (docstring or MISSING).partition("\nArgs:\n")
    items = (item.split(": ", 1) for item in re.split(r"^    (?=\S)", arguments, flags=re.MULTILINE)[1:])
    lines = [f"- `{names.replace(', ', '`, `')}`: {' '.join(meaning.split())}" for names, meaning in items]
    return "\n".join([text, *lines])


if __name__ == "__main__":
    print(reference(), end="")
