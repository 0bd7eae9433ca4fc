"""The manual's Python examples run green, and its links lead somewhere."""

import ast
import itertools
import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from harness import ROOT
from markdown_it import MarkdownIt

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OTHERS = [ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md", *ROOT.glob("recipes/*/*.md")]
NOT_RUN = "<!-- not run -->"


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda p: p.relative_to(ROOT).as_posix())


def parse(text):
    return MarkdownIt().enable("table").parse(text)


def examples(text):
    """The Python blocks to run, each on the lines that it has in the page."""
    lines, source = text.split("\n"), ""
    for token in parse(text):
        if token.type == "fence" and token.info.strip() == "python":
            start = token.map[0]
            if "\n".join(lines[:start]).rstrip().endswith(NOT_RUN):
                continue
            source += "\n" * (start + 1 - source.count("\n")) + token.content
    return source


def anchors(text):
    """The anchors that GitHub gives to the headings."""
    tokens, seen = parse(text), Counter()
    for opening, inline in itertools.pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(child.content for child in inline.children).lower()
            slug = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def broken_links(page):
    for token in parse(page.read_text("utf-8")):
        for child in token.children or ():
            link = urlsplit(child.attrs.get("href") or child.attrs.get("src") or "")
            if link.scheme or link.netloc:
                continue
            target = page.parent / unquote(link.path) if link.path else page
            if not target.exists() or (
                link.fragment
                and target.suffix == ".md"
                and unquote(link.fragment) not in anchors(target.read_text("utf-8"))
            ):
                yield link.geturl()


@each([page for page in MANUAL if examples(page.read_text("utf-8"))])
def test_examples_run(page, quiet_pytester, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE")  # or every page compiles the package again
    source = examples(page.read_text("utf-8"))
    tests = [n.name for n in ast.parse(source).body if getattr(n, "name", "").startswith("test")]
    assert len(tests) == len(set(tests)), "a test hides an earlier one of the same name"
    quiet_pytester.makeini("[pytest]\n")
    (quiet_pytester.path / "test_page.py").write_text(source, "utf-8")
    # Examples import libraries that cannot be loaded twice in one process.
    run = quiet_pytester.runpytest_subprocess("--modelgate-update", "--strict-markers")
    assert run.ret == (pytest.ExitCode.OK if tests else pytest.ExitCode.NO_TESTS_COLLECTED)


@each(MANUAL + sorted(OTHERS))
def test_relative_links_resolve(page):
    assert list(broken_links(page)) == []


def test_only_unmarked_python_blocks_are_run():
    text = f"```python\na\n```\n{NOT_RUN}\n```python\nb\n```\n```sh\nc\n```\n```python\nd\n```\n"
    assert examples(text) == "\na\n" + "\n" * 9 + "d\n"


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    links = "[a](#the-by-option) [b](page.md#gone) ![c](gone.png) [d](https://example.com) `[e](f)`"
    page.write_text(f"# The `by=` option\n\n{links}\n")
    assert list(broken_links(page)) == ["page.md#gone", "gone.png"]
