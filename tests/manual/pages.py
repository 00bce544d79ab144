"""The manual's pages, and the fenced blocks in them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
_PATHS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
PAGES = {path.name: path for path in _PATHS}
_BLOCK = re.compile(r'(?ms)^```(\w*)(?: (\w+))?(?: title="([^"]+)")?\n(.*?)^```$')


class Block(NamedTuple):
    language: str
    schema: str  # the word after the language
    title: str  # the name of a file
    body: str


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks_of(page):
    return [Block(*found) for found in _BLOCK.findall(text_of(page))]


def prose_of(page):
    return _BLOCK.sub("", text_of(page))
