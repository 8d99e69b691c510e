"""LaTeX files, and the macros that a chapter gets from its book."""

import re
from collections.abc import Iterable
from contextlib import closing
from itertools import groupby
from pathlib import Path

from gdew.errors import GdewError
from gdew.files import read_text
from gdew.notation.macros import Macros, TexToken
from gdew.notes.documents.source import Excerpt, SourceReader

_NAMED_ROOT = re.compile(
    r"(?im)^%\s*!\s*TEX\s+root\s*=\s*(\S.*?)\s*$|^\\documentclass\[(.+)\]\{subfiles\}"
)
_IN_HEADER = re.compile(r"include-(?:in-header|before-body):(.*(?:\n\s*(?:-|file:).*)*)")
_INPUT = r"\\(?:input|include|subfile|(?:sub)?import\s*\{[^{}]*\})\s*\{?\s*(?:[^{}\s]*/)?"


def tokens(source: Excerpt, reader: SourceReader) -> Iterable[TexToken]:
    return reader.macros.with_braces_closed(source.tokens())


def read_macros_of_book(chapter: Path, macros: Macros) -> None:
    """Learn what the main file defines before it inputs `chapter`."""
    if found := _root_of(chapter, macros.text_of(chapter)):
        root, stem = found
        macros.folders.append(root.parent)
        with closing(macros.read(root)) as book:
            for file, _ in groupby(token.origin.file for token in book):
                if re.fullmatch(stem, file.stem):
                    break


def read_macros_of_site(page: Path, macros: Macros) -> None:
    """Learn the LaTeX files that the page's Quarto project puts into its header."""
    projects = (folder / "_quarto.yml" for folder in page.resolve().parents)
    if project := next((each for each in projects if each.is_file()), None):
        for listed in _IN_HEADER.findall(re.sub("#.*", "", _text_of_neighbour(project))):
            for name in re.findall(r"[\w./-]+\.tex\b", listed):
                if (project.parent / name).is_file():
                    macros.learn_file(project.parent / name)


def _root_of(chapter: Path, text: str) -> tuple[Path, str] | None:
    """The document whose macros a chapter uses, and the pattern of the name that it inputs.

    That is the one it names, or one nearby that inputs it, or one that inputs a numbered sibling.
    """
    own = re.escape(chapter.stem)
    if named := _NAMED_ROOT.search(text):
        name = named[1] or named[2]
        for root in (chapter.parent / name, chapter.parent / f"{name}.tex"):
            if root.is_file() and root.resolve() != chapter.resolve():
                return root, own
    if _is_main_file(text):
        return None
    folder = chapter.resolve().parent
    nearby = (*sorted(folder.glob("*.tex")), *sorted(folder.parent.glob("*.tex")))
    texts = {path: _text_of_neighbour(path) for path in nearby}
    for stem in dict.fromkeys((own, re.sub(r"\d+", r"\\d+", own))):
        if main := _main_file_above(stem, texts):
            return main, stem
    return None


def _main_file_above(stem: str, texts: dict[Path, str]) -> Path | None:
    """The main file that inputs this name, itself or through other chapters."""
    inputs = re.compile(rf"{_INPUT}{stem}(?:\.tex)?\s*(?:\}}|$)", re.MULTILINE)
    parents = [path for path, text in texts.items() if inputs.search(text)]
    others = {path: text for path, text in texts.items() if path not in parents}
    direct = (path for path in parents if _is_main_file(texts[path]))
    higher = (_main_file_above(re.escape(path.stem), others) for path in parents)
    return next(direct, None) or next(filter(None, higher), None)


def _is_main_file(text: str) -> bool:
    return bool(re.search(r"(?m)^[^%\n]*(?<!\\verb.)\\documentclass", text))


def _text_of_neighbour(path: Path) -> str:
    """A neighbour that cannot be read is no reason to refuse the chapter."""
    try:
        return read_text(path, errors="replace")
    except GdewError:
        return ""
