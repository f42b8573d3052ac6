import io
import json
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tenure.kube.errors import TenureError
from tenure.kube.files.manifests import dump_manifests, parse_manifests, read_manifests
from tenure.kube.files.yaml_reader import MAX_BYTES, MAX_DEPTH

A, B = (
    {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": n}, "data": {"k": "é\n"}} for n in "ab"
)
CLEAN = dump_manifests([A, B])


def parse(text):
    data = text.encode() if isinstance(text, str) else text
    return [document.body for document in parse_manifests(io.BytesIO(data), "f")]


SAVED = {
    "BOM": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "joined with BOMs": b"".join(dump_manifests([obj]).encode("utf-8-sig") for obj in (A, B)),
    "empty documents": f"---\n# a comment\n---\n{CLEAN}---\n---\nnull\n...\n",
    "List": dump_manifests([{"apiVersion": "v1", "kind": "List", "items": [A, B]}]),
    "typed list": json.dumps(
        {"apiVersion": "v1", "kind": "ConfigMapList", "items": [A, {k: B[k] for k in ("metadata", "data")}]}
    ),
    "run of JSON": json.dumps(A, indent="\t") + json.dumps(B),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form):
    assert parse(SAVED[form]) == [A, B]


def test_a_folder_gives_its_manifests_in_order_with_their_places(tmp_path):
    (tmp_path / "b.YML").write_text("\n---\n---\nkind: List\nitems:\n- {kind: X}\n- {kind: Z}\n")
    (tmp_path / "a.json").write_text(json.dumps(A))
    for other in ("README.md", ".#a.yaml"):
        (tmp_path / other).write_text(": [")
    places = [(doc.source.rpartition("/")[2], doc.number, doc.line) for doc in read_manifests([tmp_path])]
    assert places == [("a.json", 1, 1), ("b.YML", 1, 6), ("b.YML", 1, 7)]


def test_scalars_and_merges_mean_what_they_mean_to_kubectl(control_plane):
    scalars = """yes No on y N ~ Null tRue 010 08 0o17 0x1F 0b11 1_000 +1 1.0 1. .5 1e3 1e-3 -0 0x = _1
        12:30:45 2001:1:2::1 1:2:3:4:5:6:7:8 10.0.0.1 10.0 2026-01-31 2026-01-31T12:00:00Z
        9223372036854775807 1e999"""
    text = "apiVersion: x/v1\nkind: X\nmetadata: {name: a}\n"
    text += "base: &b {p: 1, q: 2}\nover: {<<: *b, q: 3}\nlist:\n"
    text += "".join(f"- {scalar}\n" for scalar in scalars.split()) + "keys: {1: a, on: b}\n"
    command = [control_plane.kubectl, "patch", "--local", "-f-", "--type=merge", "-p{}", "-ojson"]
    theirs = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    assert json.dumps(parse(text)[0], sort_keys=True) == json.dumps(json.loads(theirs), sort_keys=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n\tb: hunter2", "f:2: not valid YAML.*indent with spaces"),
        ("```yaml\na: 1\n```", "f:1: .*remove the Markdown fence"),
        ('{\n// hunter2\n"a": {"b": 1}}', "f:2: .*JSON has none"),
        ("a:\xa0hunter2\nb: 1", "f:1: .*no-break space"),
        ("a:\n\xa0\xa0b: hunter2", "f:2: .*no-break space"),
        ('a: 1\nb: "hunter2', "f:2: not valid YAML"),
        ("kind: A\nkind: hunter2", 'f:2: the key "kind" is already set on line 1; is a --- missing'),
        ('{"a": 1,\n"a": 2}', 'f:2: the key "a" is already set'),
        ("a: {{ .Values.hunter2 }}", "f:1: .*render the template first"),
        ("a: *hunter2", r"f:1: .*quote a value that starts with \*"),
        ("a: &a [*a]", "f:1: this alias has no finished anchor"),
        ("a: !!python/object/apply:os.getcwd []", "f:1: Kubernetes does not know this tag"),
        ("a: !%ED%A0%80 hunter2", "f:1: "),
        ("a: .inf", "f:1: .*no infinite"),
        (b"a: 1\nb: hunter2\xe9", "f:2: not valid UTF-8 text"),
        ("a: 1\n---\n- hunter2", "f:3: expected an object .* in document 2, found a list"),
    ],
)
def test_a_fault_is_given_its_line_and_no_value_is_quoted(text, message):
    with pytest.raises(TenureError, match=message) as raised:
        parse(text)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("form", ["a: {}", '{{"a": {}}}'])
def test_depth_is_limited(form):
    assert parse(form.format("[" * (MAX_DEPTH - 1) + "]" * (MAX_DEPTH - 1)))
    for levels in (MAX_DEPTH, 1_000_000):
        with pytest.raises(TenureError, match="nested more than 100 levels"):
            parse(form.format("[" * levels + "]" * levels))


def test_aliases_can_multiply_neither_size_nor_depth():
    def chain(first, link, length):
        return f"a0: &a0 {first}\n" + "".join(
            f"a{n + 1}: &a{n + 1} {link.replace('*', f'*a{n}')}\n" for n in range(length)
        )

    for bomb in (chain("x", "[*, *, *, *]", 40), chain("x" * 1_000_000, "[*, *, *, *]", 3)):
        with pytest.raises(TenureError, match="aliases expand to more than 200,000 values"):
            parse(bomb)
    with pytest.raises(TenureError, match="nested more than"):
        parse(chain("x", "[*]", 200))


def test_a_file_past_the_size_limit_is_not_read_to_its_end():
    stream = io.BytesIO(bytes(MAX_BYTES + 1000))
    with pytest.raises(TenureError, match="larger than 32 MiB"):
        parse_manifests(stream, "f")
    assert stream.tell() == MAX_BYTES + 1


_TEXT = st.text() | st.text("0123456789.:-+_exoyn~<=# \n\r\t\ufeff\x85\xa0", max_size=6)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e9, 1e9) | _TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(_TEXT, inner),
    max_leaves=8,
)


@settings(max_examples=300)
@given(_JSON)
@example({"<<": {"a": "<<"}})
@example("a\n\ufeffb")
def test_whatever_is_written_reads_back_the_same(value):
    obj = {"value": value}
    assert parse(dump_manifests([obj])) == parse(json.dumps(obj)) == [obj]


_PIECES = [
    *"\n\t:-[]{},\"'|>#?!%@\\",
    "\n  ",
    ": ",
    "- ",
    "---\n",
    "&a ",
    "*a",
    "<<",
    "!!int ",
    "\\u",
    "a",
    "1",
]


@settings(max_examples=500)
@given(st.binary() | st.lists(st.sampled_from([*_PIECES, "kind: List\n", "items: "])).map("".join))
def test_any_input_is_read_or_refused_with_a_line(data):
    try:
        objects = parse(data)
    except TenureError as error:
        assert str(error).split(":")[1].isdecimal()
    else:
        assert parse(dump_manifests(objects)) == objects
