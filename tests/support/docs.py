"""The manual's pages, and the code in them."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("README.md", "docs/*.md", "examples/*/README.md")
    for path in sorted(ROOT.glob(pattern))
]


def tokens(page):
    outer = MarkdownIt().enable("table").parse((ROOT / page).read_text())
    return [each for token in outer for each in (token, *(token.children or ()))]


def blocks(page, *languages):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info in languages]


def spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]
