"""An author's LaTeX macros: their definitions are collected, and their uses written out."""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from gdew.errors import GdewError
from gdew.files import read_text

MAX_EXPANSION = 100_000
"""How many tokens one use of a macro may produce, those of the macros inside it included."""
MAX_FILES = 2_000

VERBATIM = r"(?:[BL]?[vV]erbatim|lstlisting|minted|alltt|comment|tikzpicture|filecontents)\*?"
_TOKEN = re.compile(
    rf"\\begin\{{({VERBATIM})\}}.*?\\end\{{\1\}}"
    r"|\\(?:verb\*?|lstinline(?:\[[^]\n]*\])?|mintinline\{\w+\})"
    r"(?:\{(?:[^{}\n]|\{[^{}\n]*\})*\}|([^a-zA-Z\s])[^\n]*?\2)"
    r"|\\(?:url|href)\{[^{}\n]*\}|%[^\n]*(?:\n(?![ \t]*\n)[ \t]*)?|\\[a-zA-Z@]+|\\.|#[1-9]|\s+|.",
    re.DOTALL,
)
_DIRECTIVE = re.compile(r"%+\s*gdew:")
_COMMANDS = {r"\newcommand", r"\renewcommand", r"\providecommand", r"\DeclareRobustCommand"}
_DOCUMENT_COMMANDS = {rf"\{verb}DocumentCommand" for verb in ("New", "Renew", "Declare")}
_INPUTS = {r"\input", r"\include", r"\subfile", r"\import", r"\subimport"}
_PROGRAMMING = re.compile(r"\\(?:[iI]f(?!f$)|@if|csname|expandafter|futurelet|loop$)")
_STRUCTURE = re.compile(
    r"\\(?:item|label|(?:eq)?ref|(?:sub)*section|chapter|input|[][()]|(?:begin|end)\{(?:document|proof|equation|align)\*?\})"
)
_PACKAGES = {r"\usepackage": ".sty", r"\RequirePackage": ".sty", r"\documentclass": ".cls"}
_NORM, _ABS = (
    rf"\DeclarePairedDelimiter\{name}{bar}{bar}" for name, bar in (("norm", r"\|"), ("abs", "|"))
)
_OF_PACKAGES = {
    "physics": rf"{_NORM}{_ABS}\providecommand\grad{{\nabla}}",
    "commath": f"{_NORM}{_ABS}",
}
"""The commands of these packages that formulas in this field use."""


class Origin(NamedTuple):
    file: Path
    line: int
    cell: int = 0
    """In a notebook, the cell's number from 1."""
    offset: int = 0
    """How many characters stand before it in its file or cell."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class TexToken(NamedTuple):
    text: str
    origin: Origin
    expanded: bool = False

    @property
    def ends_paragraph(self) -> bool:
        return self.text.count("\n") > 1


class Omission(NamedTuple):
    """A part of a document that had to be left out."""

    origin: Origin
    reason: str
    is_malformed: bool = False
    """Whether the text is at fault, rather than a file that is absent or a limit of gdew's."""


def unclosed(opener: str, origin: Origin) -> Omission:
    reason = f"this {opener} is never closed, so what it holds was not checked. Close it."
    return Omission(origin, reason, is_malformed=True)


class _Parameter(NamedTuple):
    default: str | None = None
    """Set if the argument is optional."""
    until: str = ""
    r"""What ends the argument, as in \def\pair(#1,#2){…}."""


class _Macro(NamedTuple):
    body: tuple[str, ...]
    parameters: tuple[_Parameter, ...] = ()
    prefix: str = ""
    """What may follow the name and is dropped."""
    final: bool = False
    r"""Whether the body is a built-in command that \let has kept under another name."""


def tokenize(text: str, origin: Origin) -> Iterator[TexToken]:
    """TeX's tokens, less verbatim text and every comment but those addressed to gdew."""
    file, line, cell, offset = origin
    for match in _TOKEN.finditer(text):
        piece = match[0]
        if _DIRECTIVE.match(piece) or not (
            piece[0] == "%" or match.lastindex or "{" in piece[1:-1]
        ):
            yield TexToken(piece, Origin(file, line, cell, offset + match.start()))
        line += piece.count("\n")


def spelled(pieces: Iterable[str]) -> str:
    """The tokens as text, with a space wherever a command would run into a letter."""
    text, after_command = [], False
    for piece in pieces:
        text.append(f" {piece}" if after_command and piece[0].isalpha() else piece)
        after_command = piece[0] == "\\" and piece[-1].isalpha()
    return "".join(text)


def _pieces(text: str) -> tuple[str, ...]:
    return tuple(token.text for token in tokenize(text, Origin(Path(), 1)))


class Stream(deque[TexToken]):
    """Tokens still to be read, with TeX's ways of taking an argument."""

    def accept(self, text: str) -> bool:
        """Drop the next visible token if it is `text`."""
        at = next((at for at, token in enumerate(self) if not token.text.isspace()), None)
        if at is None or self[at].text != text:
            return False
        for _ in range(at + 1):
            self.popleft()
        return True

    def until(self, closer: str) -> list[TexToken]:
        taken: list[TexToken] = []
        depth = 0
        while self and (depth or self[0].text != closer):
            depth += (self[0].text == "{") - (self[0].text == "}")
            taken.append(self.popleft())
        self.accept(closer)
        return taken

    def argument(self) -> list[TexToken]:
        while self and self[0].text.isspace():
            self.popleft()
        if self.accept("{"):
            return self.until("}")
        return [self.popleft()] if self and self[0].text != "}" else []

    def word(self) -> str:
        return spelled(token.text for token in self.argument()).strip()

    def option(self) -> str | None:
        """The optional argument. A [ that its paragraph does not close starts none."""
        paragraph = takewhile(lambda token: not token.ends_paragraph, self)
        visible = (token.text for token in paragraph if not token.text.isspace())
        if next(visible, "") != "[" or "]" not in visible:
            return None
        self.accept("[")
        return spelled(token.text for token in self.until("]"))


def _fail(omission: Omission) -> None:
    raise GdewError(f"{omission.origin}: {omission.reason}")


class Macros:
    """The definitions met so far. `report` hears of what had to be left out."""

    def __init__(self, report: Callable[[Omission], None] = _fail) -> None:
        self.report = report
        self.folders: list[Path] = []
        """Where to look for inputs first: the folder of the book that a chapter is part of."""
        self.texts: dict[Path, str] = {}
        """The files that were read, by resolved path. An editor puts unsaved ones here first."""
        self._macros: dict[str, _Macro] = {}
        self._open: list[Path] = []
        self._packages: set[Path] = set()
        self._glyphs: set[str] = set()
        r"""Commands that only name a sign in a font. A \let to one changes no meaning."""
        self._files = 0

    def expand(self, formula: str) -> str:
        tokens = self.expanded(tokenize(formula, Origin(Path("formula"), 1)))
        return spelled(token.text for token in tokens)

    def learn(self, tokens: Iterable[TexToken]) -> None:
        """Keep the definitions among these tokens, and nothing else."""
        deque(self.expanded(tokens), maxlen=0)

    def learn_file(self, path: Path) -> None:
        """Keep the definitions of a file, and those of its inputs and local packages."""
        deque(self.read(path), maxlen=0)

    def read(self, path: Path) -> Generator[TexToken, None, None]:
        """The file's tokens, with macros written out and the files that it inputs in place."""
        with self.reading(path):
            tokens = tokenize(self.text_of(path), Origin(path, 1))
            yield from self.expanded(self.with_braces_closed(tokens))

    def text_of(self, path: Path) -> str:
        """The text of the file that is being read. An unreadable input costs only itself."""
        try:
            if (resolved := path.resolve()) not in self.texts:
                self.texts[resolved] = read_text(path, errors="replace")
            return self.texts[resolved]
        except GdewError as error:
            if len(self._open) <= 1:
                raise
            self.report(Omission(Origin(path, 1), str(error), is_malformed=True))
            return ""

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Hold a file open, so that its inputs are looked for beside it and a cycle is refused."""
        if path.resolve() in (each.resolve() for each in self._open):
            cycle = " → ".join(map(str, (*self._open, path)))
            raise GdewError(f"these files include each other without end: {cycle}.")
        self._files += 1
        if self._files > MAX_FILES:
            raise GdewError(f"{self._open[0]} inputs files over {MAX_FILES:,} times; split it.")
        self._open.append(path)
        try:
            yield
        finally:
            self._open.pop()

    def with_braces_closed(self, source: Iterable[TexToken]) -> list[TexToken]:
        """End each unclosed brace with its paragraph, or it would swallow the rest of the file."""
        tokens = list(source)
        opened: list[int] = []
        for at, token in enumerate(tokens):
            if token.text == "{":
                opened.append(at)
            elif token.text == "}":
                del opened[-1:]
            elif not opened and _ends_file(tokens, at):
                break
        end = later = len(tokens)
        for start in reversed(opened):
            brace = tokens[start]
            # A package may change what braces mean.
            if brace.origin.file.suffix not in _PACKAGES.values():
                self.report(unclosed("{", brace.origin))
            end = next((at for at in range(start, later) if tokens[at].ends_paragraph), end)
            tokens.insert(end, brace._replace(text="}"))
            later = start
        return tokens

    def expanded(self, tokens: Iterable[TexToken]) -> Iterator[TexToken]:
        stream = Stream(tokens)
        produced = 0
        while stream:
            token = stream.popleft()
            if not token.expanded:
                produced = 0
            if token.text[0] != "\\":
                yield token
            elif (macro := self._macro(token, stream)) is None:
                yield from self._primitive(token, stream)
            elif macro.final:
                yield token._replace(text=macro.body[0])
            elif produced > MAX_EXPANSION:
                while stream and stream[0].expanded:
                    stream.popleft()
                self._macros.pop(token.text, None)
                self.report(Omission(token.origin, f"the macro {token.text} expands without end."))
                yield token
            else:
                body = _applied(macro, token, stream)
                produced += len(body) + 1
                stream.extendleft(reversed(body))

    def _macro(self, token: TexToken, stream: Stream) -> _Macro | None:
        if token.text not in (r"\begin", r"\end"):
            return self._macros.get(token.text)
        inside = stream.argument()
        macro = self._macros.get(f"{token.text}{{{''.join(part.text for part in inside)}}}")
        if macro is None:
            braced = [token._replace(text="{"), *inside, token._replace(text="}")]
            stream.extendleft(reversed(braced))
        return macro

    def _primitive(self, token: TexToken, stream: Stream) -> Iterator[TexToken]:
        if token.text in _INPUTS or token.text in _PACKAGES:
            yield from self._included(token, stream)
        elif token.text == r"\iffalse":
            if not _skip_conditional(stream):
                self.report(unclosed(token.text, token.origin))
        elif token.text == r"\IfFileExists":
            name, present, absent = self.expand(stream.word()), stream.argument(), stream.argument()
            stream.extendleft(reversed(present if self.find(name, token.origin) else absent))
        elif token.text == r"\endinput":
            stream.clear()
        elif token.text == r"\let":
            name, _, other = stream.word(), stream.accept("="), stream.word()
            self._macros[name] = self._macros.get(other, _Macro((other or " ",), final=True))
            if other in (r"\relax", r"\undefined", *self._glyphs) or _STRUCTURE.fullmatch(name):
                del self._macros[name]
        elif token.text == r"\DeclareMathSymbol":
            self._glyphs.add(stream.word())
            for _ in ("class", "font", "slot"):
                stream.argument()
        elif (defined := _defined(token.text, stream)) is not None:
            keeps = token.text == r"\providecommand"
            self._macros |= {
                name: _Macro((f"{name}@",), final=True) if _is_program(macro) else macro
                for name, macro in defined.items()
                if not (keeps and name in self._macros) and not _STRUCTURE.fullmatch(name)
            }
        elif token.text != r"\xspace":
            yield token

    def find(self, name: str, origin: Origin) -> Path | None:
        """Look for a file where TeX would, then where its author may have meant it to."""
        if len(name) > 200 or "\0" in name:
            return None
        roots = [*self.folders, *(path.parent for path in self._open), origin.file.parent, Path()]
        paths = (root / f"{name}{ending}" for root in roots for ending in (".tex", ""))
        return next((path for path in paths if path.is_file()), None)

    def _included(self, token: TexToken, stream: Stream) -> Iterator[TexToken]:
        stream.option()
        folder = stream.word() if token.text.endswith("import") else ""
        names = self.expand(_file_name(stream))
        if token.text in _PACKAGES:
            for name in names.split(","):
                path = self.find(name.strip() + _PACKAGES[token.text], token.origin)
                if path and path.resolve() not in self._packages:
                    self._packages.add(path.resolve())
                    self.learn_file(path)
                elif not path:
                    self.learn(tokenize(_OF_PACKAGES.get(name.strip(), ""), token.origin))
        elif path := self.find(str(Path(folder, names)), token.origin):
            yield from self.read(path)
        else:
            self.report(Omission(token.origin, f"there is no file {names} to {token.text}."))


def _ends_file(tokens: list[TexToken], at: int) -> bool:
    if tokens[at].text == r"\end":
        return "".join(token.text for token in tokens[at + 1 : at + 11]) == "{document}"
    return tokens[at].text == r"\endinput"


def _is_program(macro: _Macro) -> bool:
    """Whether the macro computes. gdew leaves such a one as a command that nothing knows."""
    return any(map(_PROGRAMMING.match, macro.body))


def _file_name(stream: Stream) -> str:
    if stream.accept("{"):
        return spelled(token.text for token in stream.until("}")).strip()
    name = stream.word()
    while stream and re.fullmatch(r"[\w./-]", stream[0].text):
        name += stream.popleft().text
    return name


def _skip_conditional(stream: Stream) -> bool:
    """Drop the false branch, and say whether it had an end."""
    depth = 1
    while stream and depth:
        text = stream.popleft().text
        opens = text.startswith(r"\if") and text not in (r"\iff", r"\ifthenelse")
        depth += opens - (text == r"\fi" or (text == r"\else" and depth == 1))
    return not depth


def _applied(macro: _Macro, call: TexToken, stream: Stream) -> list[TexToken]:
    for piece in _pieces(macro.prefix):
        stream.accept(piece)
    arguments: dict[str, list[TexToken]] = {}
    for number, (default, until) in enumerate(macro.parameters, start=1):
        if default is None:
            taken = stream.until(until) if until else stream.argument()
        elif stream.accept("["):
            taken = stream.until("]")
        else:
            taken = [call._replace(text=piece) for piece in _pieces(default)]
        arguments[f"#{number}"] = taken
    return [
        TexToken(token.text, token.origin, True)
        for piece in macro.body
        for token in arguments.get(piece, [call._replace(text=piece)])
    ]


def _defined(command: str, stream: Stream) -> dict[str, _Macro] | None:
    """What this command defines; None if it is no definition."""

    def body() -> tuple[str, ...]:
        return tuple(token.text for token in stream.argument())

    if command in (r"\def", r"\gdef", r"\edef"):
        name, pattern = stream.word(), spelled(token.text for token in stream.until("{"))
        prefix, *ends = re.split("#[1-9]", pattern)
        ended = tuple(_Parameter(until="".join(_pieces(end.strip())[:1])) for end in ends)
        return {name: _Macro(tuple(t.text for t in stream.until("}")), ended, prefix.strip())}
    if command in _COMMANDS or command in (r"\newenvironment", r"\renewenvironment"):
        stream.accept("*")
        name, count, default = stream.word(), (stream.option() or "").strip(), stream.option()
        length = int(count) if re.fullmatch("[0-9]", count) else 0
        parameters = tuple(_Parameter(None if at else default) for at in range(length))
        opening = _Macro(body(), parameters)
        if command in _COMMANDS:
            return {name: opening}
        return {rf"\begin{{{name}}}": opening, rf"\end{{{name}}}": _Macro(body())}
    if command in _DOCUMENT_COMMANDS:
        name, kinds = stream.word(), re.findall(r"([a-zA-Z])(?:\{([^{}]*)\})?", stream.word())
        parameters = tuple(_Parameter(None if kind == "m" else usual) for kind, usual in kinds)
        return {name: _Macro(body(), parameters)}
    if command == r"\DeclareMathOperator":
        stream.accept("*")
        name = stream.word()
        return {name: _Macro((r"\operatorname", "{", *body(), "}"))}
    if command == r"\DeclarePairedDelimiter":
        name = stream.word()
        fenced = (r"\left", *body(), "#2", r"\right", *body())
        return {name: _Macro(fenced, (_Parameter(""), _Parameter()), "*")}
    return None


def read_preamble(path: Path) -> Macros:
    """The macros that a LaTeX file defines, with those of its inputs and local packages."""
    macros = Macros()
    macros.learn_file(path)
    return macros
