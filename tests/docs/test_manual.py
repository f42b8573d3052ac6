"""The manual as a reader follows it. `.ci/run` runs the README's make commands itself."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def files_of(page):
    files = {}
    for _, name, text in BLOCK.findall((ROOT / page).read_text()):
        files.setdefault(name, []).append(text)
    return {name: "\n\n".join(parts) for name, parts in files.items() if name}


def follow(page, folder):
    """Saves the page's files and runs its commands. Returns what they print."""
    for name, text in files_of(page).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    blocks = BLOCK.findall((ROOT / page).read_text())
    script = "".join(
        text for language, _, text in blocks if language == "sh" and not text.startswith("make ")
    )
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_readmes_controller_makes_its_folder(tmp_path):
    assert "photos" in follow("README.md", tmp_path)
    assert len(list(tmp_path.glob("shares/tenure-*"))) == 1
    assert (tmp_path / "shop/pyproject.toml").exists()


def test_the_tutorial_works_to_its_end(tmp_path):
    printed = follow("docs/start/tutorial.md", tmp_path)
    assert "0 errors" in printed and "2 passed" in printed and "kind: Deployment" in printed


def test_the_tutorial_is_the_example():
    example = {
        path.name: path.read_text() for path in (ROOT / "examples/postgres").glob("*.*") if path.is_file()
    }
    assert files_of("docs/start/tutorial.md") == example


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", BLOCK.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_list_item_after_an_indented_paragraph_has_a_blank_line_before_it(page):
    """The site's Markdown would otherwise run the item into that paragraph."""
    assert not re.findall(r"\n\n(?: {2,}\S.*\n)+(?:\d+\. |- ).*", BLOCK.sub("", page.read_text()))
