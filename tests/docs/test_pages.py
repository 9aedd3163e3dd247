"""The manual's generated pages are current, its figures were measured, and its links resolve."""

import re

import pytest

from benchmarks.__main__ import NAMES
from tests.docs import commands
from tests.docs.pages import DOCS
from tests.harness import ROOT

PAGES = [
    *ROOT.glob("*.md"),
    *ROOT.glob("crates/**/*.md"),
    *ROOT.glob("examples/*/*.md"),
    *ROOT.glob("python/**/*.md"),
    *ROOT.glob("tests/*.md"),
    *DOCS.glob("*.md"),
]


def prose(page):
    """Return a page's text without its code blocks."""
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """Return the anchor that GitHub gives each heading of a page."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Return the file and the anchor of each link to this repository."""
    targets = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def test_the_command_reference_is_current():
    written = commands.PAGE.read_text(encoding="utf-8")
    assert written == commands.page(), "run python -m tests.docs.commands"


def test_links_lead_to_files_and_headings():
    broken = [
        f"{page.relative_to(ROOT)}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {file for file, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in DOCS.glob("*.md")} - linked == set()


@pytest.mark.parametrize("name", NAMES)
def test_a_benchmarks_totals_are_from_its_saved_page(name):
    (result,) = re.findall(rf"(?m)^\| \[`{name}`\].*\|(.*)\|$", prose(DOCS / "benchmarks.md"))
    figure = re.compile(r"\d+(?:[.,]\d+)*(?: m?s\b)?")
    quoted = set(figure.findall(result))
    assert quoted
    assert quoted <= set(figure.findall(prose(ROOT / "benchmarks" / "results" / f"{name}.md")))
