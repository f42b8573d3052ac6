"""docs/reference/reasons.md has every reason that the source can give, and no other."""

import ast
import re
from pathlib import Path

import pytest

from tests.docs.reasons import PAGE, with_advice

ROOT = Path(__file__).parents[2]
SECTIONS = {
    "Every controller": ["lifecycle"],
    "Address providers": ["controllers/ipam", "controllers/capi"],
    "Metal3": ["controllers/metal3"],
    "OpenStack": ["controllers/openstack"],
    "AWS": ["controllers/aws"],
}
REASON = re.compile(r"[A-Z][A-Za-z0-9]+")
FOR_EVENTS = {"event", "warn"}


def nodes_in(*folders):
    paths = [path for folder in folders for path in (ROOT / "src/tenure" / folder).rglob("*.py")]
    trees = [ast.parse(path.read_text()) for path in paths]
    return [node for tree in trees for node in ast.walk(tree)]


def reason_positions(nodes):
    """For each function or class that takes a `reason`, which argument that is."""
    positions = {"Wait": 0, "ProviderWait": 0, "Queued": 0, "Pending": 0, "Failure": 0, "__init__": 0}
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            names = [ast.unparse(item.target) for item in node.body if isinstance(item, ast.AnnAssign)]
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            names = [argument.arg for argument in node.args.args if argument.arg != "self"]
        else:
            continue
        if "reason" in names and node.name not in FOR_EVENTS:
            positions.setdefault(node.name, names.index("reason"))
    return positions


def reason_expressions(node, positions):
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in positions:
            yield from node.args[positions[name] :][:1]
        case ast.keyword(arg="reason"):
            yield node.value
        case ast.Assign() if "reason" in ast.unparse(node.targets[0]):
            yield node.value
        case ast.FunctionDef() if "reason" in node.name:
            yield from (inner.value for inner in ast.walk(node) if isinstance(inner, ast.Return))
        case ast.arguments():
            pairs = [*zip(node.args[::-1], node.defaults[::-1], strict=False)]
            pairs += zip(node.kwonlyargs, node.kw_defaults, strict=True)
            yield from (default for argument, default in pairs if argument.arg == "reason")


def texts(expression, constants):
    match expression:
        case ast.Constant(value=str(text)):
            return {text}
        case ast.JoinedStr():
            pytest.fail(f"spell out the reason {ast.unparse(expression)}, so that it can be searched for")
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return constants.get(name, set())
        case ast.IfExp(body=one, orelse=other):
            return texts(one, constants) | texts(other, constants)
        case ast.BoolOp(values=values):
            return {text for value in values for text in texts(value, constants)}
    return set()


def reasons_in(nodes, positions):
    constants = {}
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=str(text))) if (
                name.isupper()
            ):
                constants.setdefault(name, set()).add(text)
    expressions = [each for node in nodes for each in reason_expressions(node, positions)]
    return {text for each in expressions for text in texts(each, constants) if REASON.fullmatch(text)}


@pytest.mark.parametrize("section", SECTIONS)
def test_the_table_is_complete(section):
    nodes = nodes_in(*SECTIONS[section])
    positions = reason_positions(nodes + nodes_in("lifecycle/declare"))
    text = (
        (ROOT / "docs/reference/reasons.md")
        .read_text()
        .partition(f"\n## {section}\n")[2]
        .partition("\n## ")[0]
    )
    listed = {
        name for cell in re.findall(r"^\| (`.*?) \|", text, re.MULTILINE) for name in REASON.findall(cell)
    }
    assert listed == reasons_in(nodes, positions), (
        f'change the table "{section}" in docs/reference/reasons.md'
    )


def test_every_bundled_controller_has_a_table():
    folders = {
        f"controllers/{path.parent.name}" for path in ROOT.glob("src/tenure/controllers/*/__init__.py")
    }
    assert folders <= {folder for listed in SECTIONS.values() for folder in listed}


def test_the_advice_is_what_the_doctor_gives():
    page = PAGE.read_text()
    assert with_advice(page) == page, (
        "change the advice in doctor/causes/reasons.py, and run `make reference`"
    )
    edited = page.replace("Install the CRD", "Wait")
    assert edited != page and with_advice(edited) == page
