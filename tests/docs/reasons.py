"""Writes the column "What to do" of the page on reasons from the advice that the doctor gives."""

import re
from pathlib import Path

from tenure.doctor.causes.reasons import STEPS

[PAGE] = (Path(__file__).parents[2] / "docs").rglob("reasons.md")
ROW = re.compile(r"^\| (`[^|]*`) \| ([^|]*) \|[^|\n]*\|$", re.MULTILINE)


def with_advice(text):
    def row(match):
        reasons = [reason for reason in re.findall(r"`(\w+)`", match[1]) if reason != "Ready"]
        steps = {STEPS[reason] for reason in reasons}
        assert len(steps) <= 1, f"{match[1]} have different advice, so give each a row of its own"
        advice = "".join(f" {step[0].upper()}{step[1:]}" for step in steps)
        return f"| {match[1]} | {match[2]} |{advice} |"

    return ROW.sub(row, text)


if __name__ == "__main__":
    PAGE.write_text(with_advice(PAGE.read_text()))
