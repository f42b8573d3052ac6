"""What is quoted from a line of a log."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.doctor.evidence.log_lines import LONGEST_QUOTE, parse, quotable


@pytest.mark.parametrize(
    ("line", "said", "is_error"),
    [
        ('{"level":"error","msg":"no","error":"a \\"b\\" c","spec":{"key":"k"}}', 'no: a "b" c', True),
        ('{"level":"info","msg":"failed attempts: 0","error":null}', "failed attempts: 0", False),
        ('{"spec":{"key":"k"}}', "(a line without a message)", False),
        ('time="1" level=warning msg="no" err=EOF key=k', "no: EOF", True),
        ('E0102 03:04:05.678 1 a.go:9] "no" err="EOF" key="k"', "no: EOF", True),
        ('I0102 03:04:05.678 1 a.go:9] syncing a/b key="k"', "syncing a/b", False),
        ('2027-01-02T03:04:05Z\tERROR\tno\t{"key": "k", "error": "EOF"}', "ERROR\tno: EOF", True),
        ("[2027-01-02 03:04:05] kopf.objects [ERROR   ] [a/b] no", "ERROR   ] [a/b] no", True),
        ('2027-01-02 INFO got a/b: {"spec": {"key": "k"}}', "INFO got a/b:", False),
        ("2027-01-02 INFO got a/b: &Spec{Key:k}", "INFO got a/b: &Spec", False),
        ("could not delete a/b", "could not delete a/b", True),
    ],
)
def test_only_the_message_and_the_error_are_taken(line, said, is_error):
    assert parse(line)[:2] == (said, is_error)


@pytest.mark.parametrize(
    "said",
    [
        "dial postgres://admin:hunter2@db:5432/a",
        "GET https://s3.example.com/a?X-Amz-Signature=hunter2 failed",
        "Authorization: Bearer hunter2hunter2",
        "host=db password=hunter2 user=a",
        "DB_PASSWORD: hunter2",
        'body {"client_secret":"a hunter2"}',
        'body {\\"apiKey\\":\\"hunter2\\"}',
        "ran mysql --password hunter2",
        "in ALTER USER a WITH PASSWORD 'hunter2'",
        "bad token eyJhbGciOiJSUzI1NiJ9.hunter2.abcdef",
        "bad key -----BEGIN PRIVATE KEY----- hunter2",
        "bad key wJalrXUtnFEMIK7MDENGbPxRfiCYhunter2KEY",
    ],
)
def test_what_looks_like_a_credential_is_hidden(said):
    assert "hunter2" not in quotable(said) and "***" in quotable(said)


@pytest.mark.parametrize(
    "said",
    [
        'cannot get secret: secrets "login" not found',
        "volume pvc-6eb7380c-1062-4acf-a162-86704f9ac247 is attached to i-0123456789abcdef0",
        "dial tcp 10.0.0.1:443: connection refused",
    ],
)
def test_an_ordinary_error_is_quoted_whole(said):
    assert quotable(said) == said


PIECES = [
    '"',
    "\\",
    "{",
    "=",
    ":",
    " ",
    "\x1b[31m",
    "\x1b]0;",
    "\n",
    "\u202e",
    '"msg":',
    "error=",
    "\\ud800",
    "a" * 300,
]


@settings(derandomize=True)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join))
def test_any_line_gives_one_short_printable_line(line):
    quote = quotable(parse(line).said)
    assert quote.isprintable() and len(quote) <= LONGEST_QUOTE
