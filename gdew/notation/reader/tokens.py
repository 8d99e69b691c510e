"""LaTeX as tokens for the grammar: fonts, spacing and one-token arguments are settled here."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from gdew.errors import AmbiguityError, NotationError, Place
from gdew.notation.names import INCREMENT, Name
from gdew.notation.reader import vocabulary as words
from gdew.notation.reader.plaintext import Piece, respell

MAX_LENGTH = 20_000
MAX_DEPTH = 40
MAX_DIGITS = 100

_PIECE = re.compile(
    r"%[^\n]*|\\[a-zA-Z]+|\\.|[0-9]*\.?[0-9]+|[⁰¹²³⁴-⁹]+|[₀-₉]+|\.\.\.|\|\||:=|<=|>=|\S", re.DOTALL
)
_ESCAPED = re.compile(
    r"[\a\b\f\v][a-z]|(?:\n(?:abla|eq|otin)|\t(?:heta|au|op|ilde|imes|frac|anh|ext[a-z]*)"
    r"|\r(?:ho|ight|angle|[vV]ert|floor|ceil))(?![a-zA-Z])"
)
"""What Python makes of a command in a string that is not raw. It would be read as letters."""
_LABELS = re.compile(r"\+\+?|-|[>≥]0|[·*:]")
_STARTS_FACTOR = re.compile(r"\w+|[(/]|\\cdot|\\times")
_ROW_ENDS = ("\\\\", r"\end")
_CASE_WORDS = ("if", "for", "when", "otherwise", "else")
_SCRIPT_SIGNS = {"<super>": "^", "<sub>": "_"}
_SIMPLE = {"^": "CARET", "_": "UNDER", "'": "PRIME", "′": "PRIME", "’": "PRIME", "!": "BANG"}
_SIMPLE |= {"&": "CELL", "\\\\": "ROW"}
_TABLES = {
    "RELATION": words.RELATIONS,
    "OPERATOR": words.OPERATORS,
    "SIGN": words.SIGNS,
    "SEPARATOR": words.SEPARATORS,
    "OPEN": words.OPENERS,
    "CLOSE": words.CLOSERS,
    "BAR": words.BARS,
    "WORD": words.WORDS,
}


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int
    name: Name = Name("")
    bold: bool = False
    is_operator: bool = False
    """Whether a letter is set as \\mathop{p}, which in notes marks a density."""


def _pieces(formula: str) -> Iterator[Piece]:
    """TeX's tokens, with Unicode's small and bold letters spelled as LaTeX would."""
    script = ""
    for match in _PIECE.finditer(formula):
        text, (start, end) = match[0], match.span()
        if text[0] == "%" and end == len(formula):
            reason = r"% would make a comment of the rest. Remove it, or write \% or \bmod."
            raise AmbiguityError(reason, Place(formula, start, end))
        if text[0] == "%" or unicodedata.category(text[0]) == "Cf":
            continue
        tag = unicodedata.decomposition(text[0]).partition(" ")[0]
        sign = _SCRIPT_SIGNS.get(tag, "")
        if script and sign != script:
            yield Piece("}", start, start)
        if sign and sign != script:
            yield from (Piece(sign, start, start), Piece("{", start, start))
        script = sign
        yield from (Piece(part, start, end) for part in _plain(text, tag))
    if script:
        yield Piece("}", len(formula), len(formula))


def _plain(text: str, tag: str) -> list[str]:
    if text.isdigit() and tag in _SCRIPT_SIGNS:
        return [unicodedata.normalize("NFKD", text)]
    if (
        len(text) > 1
        or text.isascii()
        or any(text in t for t in (words.LETTERS, *_TABLES.values()))
    ):
        return [text]
    parts = list(unicodedata.normalize("NFKD", text))
    if tag == "<fraction>":
        numerator, _, denominator = "".join(parts).partition("⁄")
        return [r"\frac", "{", numerator, "}", "{", denominator, "}"]
    return [r"\mathbf", *parts] if "BOLD" in unicodedata.name(text, "") else parts


def tokenize(formula: str, *, keep_unknown: bool = False) -> list[Token]:
    if len(formula) > MAX_LENGTH:
        raise NotationError(f"a formula may have at most {MAX_LENGTH:,} characters; split it.")
    if escaped := _ESCAPED.search(formula):
        reason = (
            "a backslash here was taken for an escape. Write r\"…\" in Python, and '…' in TOML."
        )
        raise NotationError(reason, Place(formula, *escaped.span()))
    return _Lexer(formula, keep_unknown).sequence(deque(_pieces(formula)))


def _braced(tokens: list[Token], start: int, end: int) -> list[Token]:
    return [Token("LBRACE", "{", start, start), *tokens, Token("RBRACE", "}", end, end)]


def _unknown(piece: Piece, groups: list[list[Token]]) -> list[Token]:
    """A word that starts with a backslash, as no known one does, and its arguments in brackets."""
    tokens = [Token("WORD", "\\" + piece.text.removeprefix("\\"), piece.start, piece.end)]
    for group in filter(None, groups):
        start, end = group[0].start, group[-1].end
        tokens += [Token("OPEN", "(", start, start), *group, Token("CLOSE", ")", end, end)]
    return tokens


class _Lexer:
    def __init__(self, formula: str, keep_unknown: bool) -> None:
        self.formula, self.keep_unknown = formula, keep_unknown
        self.depth = 0

    def error(self, reason: str, piece: Piece | Token) -> NotationError:
        return NotationError(reason, Place(self.formula, piece.start, piece.end))

    def sequence(self, pieces: deque[Piece]) -> list[Token]:
        self.depth += 1
        if self.depth > MAX_DEPTH and pieces:
            raise self.error(f"groups may be nested at most {MAX_DEPTH} deep.", pieces[0])
        tokens: list[Token] = []
        while pieces:
            respell(self.formula, pieces, words_are_names=self.keep_unknown)
            piece = pieces.popleft()
            if piece.text == "{":
                tokens += self.typed_group(piece, tokens, pieces)
            elif piece.text in words.INFIXES:
                parts = (tokens, self.sequence(pieces))
                tokens = [Token("COMMAND", words.INFIXES[piece.text], piece.start, piece.end)]
                tokens += [t for part in parts for t in _braced(part, piece.start, piece.end)]
            elif unicodedata.combining(piece.text[0]) and tokens and piece.text in words.ACCENTS:
                tokens[-1:] = self.accented(tokens[-1:], piece, words.ACCENTS[piece.text])
            else:
                tokens += self.read(piece, pieces)
        self.depth -= 1
        return tokens

    def group(self, opener: Piece, pieces: deque[Piece], closer: str = "}") -> deque[Piece]:
        inside: deque[Piece] = deque()
        depth = 1
        while pieces:
            piece = pieces.popleft()
            depth += (piece.text == opener.text) - (piece.text == closer)
            if not depth:
                return inside
            inside.append(piece)
        raise self.error(f"this {opener.text} is never closed; add the {closer}.", opener)

    def raw_argument(self, command: Piece, pieces: deque[Piece]) -> deque[Piece]:
        if not pieces or pieces[0].text in ("}", "^", "_", "&"):
            raise self.error(f"{command.text} lacks its argument.", command)
        piece = pieces.popleft()
        if piece.text == "{":
            return self.group(piece, pieces)
        if piece.text[0].isdigit() and len(piece.text) > 1:
            pieces.appendleft(Piece(piece.text[1:], piece.start + 1, piece.end))
            return deque([Piece(piece.text[0], piece.start, piece.start + 1)])
        takes = 2 if piece.text in words.FRACTIONS else piece.text in _ONE_ARGUMENT
        inside = deque([piece])
        for _ in range(takes):
            self.depth += 1
            if self.depth > MAX_DEPTH:
                raise self.error(f"commands may be nested at most {MAX_DEPTH} deep.", piece)
            inside += [piece._replace(text="{"), *self.raw_argument(piece, pieces)]
            inside.append(inside[-1]._replace(text="}"))
            self.depth -= 1
        return inside

    def argument(self, command: Piece, pieces: deque[Piece]) -> list[Token]:
        return self.sequence(self.raw_argument(command, pieces))

    def braced_argument(self, command: Piece, pieces: deque[Piece]) -> list[Token]:
        tokens = self.argument(command, pieces)
        if not tokens:
            raise self.error(f"{command.text} has an empty argument.", command)
        if command.text in "^_":
            tokens = [
                t._replace(kind="WORD", text="prime")
                if t.kind == "PRIME" and all(before.kind == "PRIME" for before in tokens[:at])
                else t
                for at, t in enumerate(tokens)
            ]
            tokens = _marked(tokens)
        return _braced(tokens, tokens[0].start, tokens[-1].end)

    def read(self, piece: Piece, pieces: deque[Piece]) -> list[Token]:
        text, start, end = piece
        if text in words.IGNORED or (text == "." and (not pieces or pieces[0].text in _ROW_ENDS)):
            return []
        if text in _SIMPLE:
            scripts = self.braced_argument(piece, pieces) if text in "^_" else []
            return [Token(_SIMPLE[text], text, start, end), *scripts]
        if text[-1] in "0123456789" and text[0] != "\\":
            if len(text) > MAX_DIGITS:
                raise self.error(f"a number may have at most {MAX_DIGITS} digits.", piece)
            return [Token("NUMBER", text, start, end)]
        if text in words.LETTERS or (text.isascii() and text.isalpha()):
            letter = words.LETTERS.get(text, text)
            return [Token("LETTER", letter, start, end, Name(letter))]
        for kind, table in _TABLES.items():
            if text in table:
                return [Token(kind, table[text], start, end)]
        if text[0] == "\\" and text[1:] in words.NAMED_OPERATORS:
            return [Token("WORD", words.NAMED_OPERATORS[text[1:]], start, end)]
        return self.command(piece, pieces)

    def plain_group(self, tokens: list[Token], pieces: deque[Piece]) -> list[Token]:
        """Braces print as nothing, so they group only for a script that follows."""
        if len(tokens) > 1 and pieces and pieces[0].text in "^_'" and not _is_operator(tokens):
            return _braced(tokens, tokens[0].start, tokens[-1].end)
        return tokens

    def typed_group(self, opener: Piece, before: list[Token], pieces: deque[Piece]) -> list[Token]:
        r"""The braces of \log{1 + x} and 1/{2n} are meant as brackets, though they do not show."""
        tokens = self.sequence(self.group(opener, pieces))
        outermost = _outermost(tokens)
        if len(tokens) < 2 or any(t.kind in ("RELATION", "CELL", "ROW") for t in outermost):
            return self.plain_group(tokens, pieces)
        is_sum = any(token.kind == "SIGN" for token in outermost[1:])
        is_compound = any(t.kind in ("SIGN", "SEPARATOR") or t.text == "/" for t in outermost)
        previous = _base_of_last(before)
        if previous.text == "/" or (previous.kind == "WORD" and is_compound):
            end = tokens[-1].end
            return [Token("OPEN", "(", *opener[1:]), *tokens, Token("CLOSE", ")", end, end)]
        is_factor = previous.kind in ("NUMBER", "LETTER", "CLOSE", "OPERATOR", "COMMAND")
        is_factor = (is_factor and tokens[0].kind != "SIGN") or previous.text == "-"
        if is_sum and (is_factor or (pieces and _STARTS_FACTOR.fullmatch(pieces[0].text))):
            return _braced(tokens, tokens[0].start, tokens[-1].end)
        return self.plain_group(tokens, pieces)

    def command(self, piece: Piece, pieces: deque[Piece]) -> list[Token]:
        text, start, end = piece
        if text in words.OVERLAYS and pieces and pieces[0].text == "<":
            self.group(pieces.popleft(), pieces, ">")
        if pieces and pieces[0].text == "*" and text in (r"\operatorname", r"\tag", r"\hspace"):
            pieces.popleft()
        if text in words.SIZED:
            return self.sized(piece, pieces)
        if text in words.FRACTIONS or text in words.BINOMIALS:
            kind = "frac" if text in words.FRACTIONS else "binom"
            parts = self.braced_argument(piece, pieces) + self.braced_argument(piece, pieces)
            return [Token("COMMAND", kind, start, end), *parts]
        if text in (r"\pm", "±") and len(pieces) > 1 and pieces[0].text == "1":
            if pieces[1].text in (r"\}", r"\right"):
                kinds = {"-": "SIGN", "1": "NUMBER", ",": "SEPARATOR"}
                return [Token(kind, part, start, end) for part, kind in kinds.items()]
        if text in (r"\sqrt", "√"):
            return self.root(piece, pieces)
        if text in words.WITH_IGNORED_ARGUMENT:
            self.raw_argument(piece, pieces)
            return []
        if text in words.WRAPPERS | words.OVERLAYS:
            tokens = self.argument(piece, pieces)
            if text == r"\mathord" and len(tokens) == 2 and tokens[0].text == "Delta":
                return self.accented(tokens[1:], piece, INCREMENT)
            if text == r"\mathop" and self.keep_unknown and [t.kind for t in tokens] == ["LETTER"]:
                return [tokens[0]._replace(is_operator=True)]
            return self.plain_group(tokens, pieces)
        if text == r"\substack":
            rows = self.argument(piece, pieces)
            return [t._replace(kind="SEPARATOR", text=",") if t.kind == "ROW" else t for t in rows]
        if text == r"\underset":
            below = self.braced_argument(piece, pieces)
            above = self.argument(piece, pieces)
            is_operator = bool(above) and above[-1].kind == "WORD"
            return [*above, Token("UNDER", "_", start, end), *below] if is_operator else above
        if text in words.BRACED_NOTES:
            tokens = self.argument(piece, pieces)
            if pieces and pieces[0].text in "^_":
                self.raw_argument(pieces.popleft(), pieces)
            return tokens
        if text in (r"\begin", r"\end"):
            return self.environment(piece, pieces)
        if text in words.SWITCHES:
            rest = deque(pieces)
            pieces.clear()
            return self.font(piece._replace(text=words.SWITCHES[text]), rest)
        if text in _ONE_ARGUMENT:
            return self.plain_group(self.font(piece, self.raw_argument(piece, pieces)), pieces)
        if text == "}":
            raise self.error("this } closes nothing; remove it or add a {.", piece)
        if self.keep_unknown:
            groups = []
            while pieces and pieces[0].text == "{":
                groups.append(self.argument(piece, pieces))
            return _unknown(piece, groups)
        if text[0] == "\\":
            hint = "If it is a macro of yours, pass its definition with --preamble."
            raise self.error(f"gdew does not know the command {text!s}. {hint}", piece)
        raise self.error(f"gdew cannot read the character {text!r} in a formula.", piece)

    def root(self, piece: Piece, pieces: deque[Piece]) -> list[Token]:
        degree = [Token("NUMBER", "2", piece.start, piece.end)]
        if pieces and pieces[0].text == "[":
            degree = self.sequence(self.group(pieces.popleft(), pieces, "]"))
        if pieces and pieces[0].text == "(":
            inside = self.sequence(self.group(pieces.popleft(), pieces, ")"))
            radicand = _braced(inside, piece.start, piece.end)
        else:
            radicand = self.braced_argument(piece, pieces)
        command = Token("COMMAND", "root", piece.start, piece.end)
        return [command, *_braced(degree, piece.start, piece.end), *radicand]

    def sized(self, piece: Piece, pieces: deque[Piece]) -> list[Token]:
        if not pieces:
            raise self.error(f"{piece.text} lacks its bracket.", piece)
        bracket = pieces.popleft()
        side = words.SIZED[piece.text]
        if bracket.text == ".":
            return [Token("OPEN" if side == "l" else "CLOSE", ".", piece.start, bracket.end)]
        if bracket.text in words.SIZED:
            raise self.error(f"{piece.text} lacks its bracket.", piece)
        spelled = {"<": "⟨", ">": "⟩"}.get(bracket.text, bracket.text)
        tokens = self.read(bracket._replace(text=spelled), pieces)
        kind = {"l": "OPEN", "r": "CLOSE", "m": "SEPARATOR", "": "BAR"}[side]
        return [t._replace(kind=kind, start=piece.start) if t.kind == "BAR" else t for t in tokens]

    def environment(self, piece: Piece, pieces: deque[Piece]) -> list[Token]:
        name = "".join(part.text for part in self.raw_argument(piece, pieces))
        if name not in words.MATRICES | words.CASES:
            raise self.error(f"gdew cannot read the environment {name!r} inside a formula.", piece)
        if piece.text == r"\end":
            return [Token("END", name, piece.start, piece.end)]
        if name == "array":
            self.raw_argument(piece, pieces)
        return [Token("BEGIN", name, piece.start, piece.end)]

    def font(self, piece: Piece, inside: deque[Piece]) -> list[Token]:
        command = piece.text
        if not inside:
            return []
        start, end = piece.start, inside[-1].end
        spelled = "".join(p.text for p in inside if p.text not in words.IGNORED)
        if command in words.DOUBLE_STRUCK:
            if spelled not in words.BLACKBOARD and self.keep_unknown:
                return _unknown(Piece(f"{command}{{{spelled}}}", start, end), [])
            if spelled not in words.BLACKBOARD:
                raise self.error(
                    f"gdew does not know what {command}{{{spelled}}} stands for.", piece
                )
            return [Token("WORD", words.BLACKBOARD[spelled], start, end)]
        if command in words.TEXT and any(part.text == "$" for part in inside):
            return self.mixed_text(piece, inside)
        is_name = spelled in self.formula[inside[0].start : end] and spelled not in _CASE_WORDS
        if command in words.TEXT and is_name and len(spelled) > 1 and spelled.isalnum():
            command = r"\mathrm"
        if command in words.BOLD and spelled in words.NAMED_OPERATORS:
            command = r"\mathrm"
        if command in words.UPRIGHT | words.TEXT and (word := _word(spelled, command, start, end)):
            return [word]
        tokens = self.sequence(inside)
        if command in words.BOLD:
            return [token._replace(bold=True) for token in tokens]
        if command in words.SCRIPT:
            return [t._replace(name=t.name._replace(script=True)) for t in tokens]
        accent = words.ACCENTS.get(command)
        return self.accented(tokens, piece, accent) if accent else tokens

    def mixed_text(self, piece: Piece, inside: deque[Piece]) -> list[Token]:
        r"""\text{if $x > 0$}: words and mathematics by turns."""
        parts: list[deque[Piece]] = [deque()]
        for each in inside:
            if each.text == "$":
                parts.append(deque())
            else:
                parts[-1].append(each)
        read = (self.sequence(p) if at % 2 else self.font(piece, p) for at, p in enumerate(parts))
        return [token for tokens in read for token in tokens]

    def accented(self, tokens: list[Token], mark: Piece, accent: str) -> list[Token]:
        scripted = len(tokens) == 1 or (len(tokens) > 1 and tokens[1].kind in ("CARET", "UNDER"))
        if not scripted or tokens[0].kind != "LETTER" or tokens[0].name.accent:
            if self.keep_unknown:
                return _unknown(mark._replace(text=accent), [tokens])
            raise self.error("gdew reads an accent only over a single plain letter.", mark)
        name = tokens[0].name._replace(accent=accent)
        return [
            tokens[0]._replace(name=name, start=min(mark.start, tokens[0].start)),
            *tokens[1:],
        ]


_ONE_ARGUMENT = (
    words.BOLD | words.UPRIGHT | words.TEXT | words.SCRIPT | words.DOUBLE_STRUCK | {r"\sqrt"}
) | {command for command in words.ACCENTS if command[0] == "\\"}


def _outermost(tokens: list[Token]) -> list[Token]:
    """The tokens that stand within no brackets, bars or braces."""
    found: list[Token] = []
    depth, is_barred = 0, False
    for token in tokens:
        depth -= token.kind in ("CLOSE", "RBRACE", "END")
        if not depth and not is_barred:
            found.append(token)
        depth += token.kind in ("OPEN", "LBRACE", "BEGIN")
        is_barred ^= token.kind == "BAR"
    return found


def _base_of_last(tokens: list[Token]) -> Token:
    """The last token, or the one whose scripts or arguments come last."""
    depth = 0
    for token in reversed(tokens):
        if not depth and token.kind not in ("RBRACE", "CARET", "UNDER"):
            return token
        depth += (token.kind == "RBRACE") - (token.kind == "LBRACE")
    return Token("", "", 0, 0)


def _is_operator(tokens: list[Token]) -> bool:
    """Whether a script after these tokens belongs to the last of them, as in {\\arg\\min}_x."""
    return all(token.kind == "WORD" for token in tokens)


def _word(spelled: str, command: str, start: int, end: int) -> Token | None:
    """An operator's name, a name of several letters, or prose; None if it is plain mathematics."""
    if spelled in words.NAMED_OPERATORS:
        return Token("WORD", words.NAMED_OPERATORS[spelled], start, end)
    if spelled in words.CONNECTIVES:
        return Token("SEPARATOR", words.CONNECTIVES[spelled], start, end)
    if spelled in ("Id", "id"):
        return Token("LETTER", "I", start, end, Name("I"))
    if spelled == "E":
        return Token("WORD", "E", start, end)
    if re.fullmatch("d[stuvwxyz]", spelled):
        return None
    if re.fullmatch("[A-Za-z]{2,}[0-9]*", spelled) and command in words.UPRIGHT:
        return Token("LETTER", spelled, start, end, Name(spelled))
    if command in words.TEXT and len(spelled) > 1:
        return Token("TEXT", spelled, start, end)
    return None


def _marked(script: list[Token]) -> list[Token]:
    """Signs that are labels in a script, not operations: x^*, ℝ_{>0}, X_{i,:}, A^{∘2}."""
    spelled = "".join(token.text for token in script)
    if _LABELS.fullmatch(spelled):
        return [Token("MARK", spelled, script[0].start, script[-1].end)]
    last = len(script) - 1
    return [
        token._replace(kind="MARK")
        if (token.text in (":", "·", "*") and at in (0, last)) or (token.text == "⊙" and not at)
        else token
        for at, token in enumerate(script)
    ]
