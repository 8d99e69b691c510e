"""Python text, laid out as `ruff format` would by default."""

import ast
import builtins
import keyword
import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from gdew.numeric.form.terms import Variable

WIDTH = 88
INDENT = "    "

Paragraphs = Sequence[str | Sequence[str]]
"""Each is prose, or a list of formulas."""

_FROM: tuple[dict[str, tuple[str, ...]], ...] = (
    {"collections.abc": ("Callable", "Iterable", "Iterator"), "typing": ("Any", "NamedTuple")},
    {"numpy.typing": ("ArrayLike", "NDArray"), "scipy": ("linalg", "special")},
)
_MODULES = (
    {name: name for name in ("functools", "itertools", "math")},
    {"numba": "numba", "np": "numpy as np"},
)
_COMPILED_AS_THEY_ARE = (
    "_log_det",
    *("_gram_power", "_gram_spectrum", "_sorted_between"),
    *("_ridge_substitute", "_ridge_for_length"),
    *("_shifted_expm", "_is_skewed"),
    "_append",
    "_joined",
    "_search",
    "_narrowed",
)
_OF_A_MATRIX = ("_expm", "_logm", "_psd", "_polar", "_adj", "_eigproj")
_FINITE = "np.asarray_chkfinite(A)"
_LEFT_TO_NUMPY = {
    **dict.fromkeys(_OF_A_MATRIX, ("A: Array", _FINITE, "A.shape")),
    **dict.fromkeys(("_expm_shift", "_nuclear"), ("A: Array", _FINITE, "()")),
    "_matrix_power": ("A: Array, exponent: float", f"{_FINITE}, exponent", "A.shape"),
    "_centred_sum": ("A: Array, sign: int", "A, sign", "A.shape[1:]"),
    "_least_squares": (
        "A: Array, y: Array, ridge: float = 0.0",
        f"{_FINITE}, y, ridge",
        "A.shape[1:] + y.shape[1:]",
    ),
}
"""Helpers whose time is NumPy's or LAPACK's, and which would take seconds to compile. Each has
its parameters, the arguments that it gets, and the shape of its value."""
_WRITTEN_AGAIN = (
    *("_length", "_least_pivot", "_eigh"),
    *("_ridged", "_back_substitute", "_forward_substitute"),
)
"""Helpers that those compiled as they are call, and which have a version in `compiled`."""
_CALL_TO_COMPILE = re.compile(
    rf"\b({'|'.join([*_COMPILED_AS_THEY_ARE, *_LEFT_TO_NUMPY, *_WRITTEN_AGAIN])})\("
)
_BUILTINS = "abs all any bool dict enumerate float int isinstance len list map max min range slice"
RESERVED = frozenset(
    [
        *("Array", "State", "dtype", "str", "tuple", "type", "zip", *_BUILTINS.split()),
        *keyword.kwlist,
        *(name for group in _MODULES for name in group),
        *(name for group in _FROM for names in group.values() for name in names),
    ]
)
"""The names that generated code and its helpers count on."""


class Names:
    """The identifiers of one function: each variable gets one that nothing else has."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = {*RESERVED, *taken}
        self.given: dict[Variable, str] = {}

    def claim(self, wish: str) -> str:
        name = f"{wish}_" if wish in RESERVED or hasattr(builtins, wish) else wish
        number = 1
        while name in self.taken:
            number += 1
            name = f"{wish}{number}"
        self.taken.add(name)
        return name

    def name(self, variable: Variable) -> str:
        if variable not in self.given:
            self.given[variable] = self.claim(variable.name)
        return self.given[variable]

    __getitem__ = name

    def copy(self) -> "Names":
        names = Names(self.taken)
        names.given = dict(self.given)
        return names


def indented(lines: Iterable[str], depth: int = 1) -> list[str]:
    return [INDENT * depth + line if line else "" for line in lines]


def bracketed(head: str, items: Sequence[str], tail: str = ")", depth: int = 1) -> list[str]:
    """A call or a signature: on one line, or its items on one, or one item a line."""
    line = head + ", ".join(items) + tail
    if len(INDENT * depth + line) <= WIDTH:
        return [line]
    if len(INDENT * (depth + 1) + ", ".join(items)) <= WIDTH:
        return [head, INDENT + ", ".join(items), tail]
    return [head, *indented(f"{item}," for item in items), tail]


def as_tuple(items: Sequence[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def quoted(text: str) -> str:
    """`text` for the inside of a string or a docstring, where it can only be text."""
    shown = "".join(c if c.isprintable() else " " for c in text)
    return shown.replace("\\", "\\\\").replace('"', "'")


def docstring(paragraphs: Paragraphs, depth: int = 1) -> list[str]:
    """Prose is filled, and a list of formulas is set off, one a line."""
    width = WIDTH - len(INDENT) * depth - 6
    lines: list[str] = []
    paragraphs = [each for each in paragraphs if each]
    # A formatter takes the indent off formulas that no prose follows.
    margin = INDENT if any(isinstance(each, str) for each in paragraphs[1:]) else ""
    for paragraph in paragraphs:
        if isinstance(paragraph, str):
            lines += textwrap.wrap(quoted(paragraph), width, break_on_hyphens=False)
        else:
            for formula in paragraph:
                lines += textwrap.wrap(
                    quoted(formula), width, initial_indent=margin, subsequent_indent=margin + INDENT
                )
        lines.append("")
    if len(lines) <= 2:
        return [f'"""{"".join(lines).strip()}"""']
    return [f'"""{lines[0]}', *lines[1:-1], '"""']


class Body(NamedTuple):
    lines: Sequence[str]
    decorators: Sequence[str] = ()
    kernels: Sequence[str] = ()
    """Further functions that the lines call."""


def function(
    name: str, parameters: Sequence[str], returns: str, about: Paragraphs, body: Body
) -> str:
    """A function, followed by its kernels."""
    parameters = parameters[:-1] if parameters and parameters[-1] == "*" else parameters
    head = bracketed(f"def {name}(", parameters, f") -> {returns}:", depth=0)
    lines = indented([*(docstring(about) if about else []), *body.lines])
    return "\n\n\n".join(["\n".join([*body.decorators, *head, *lines]), *body.kernels])


def words_in(lines: Iterable[str]) -> set[str]:
    """The identifiers that code uses, leaving out strings and attributes."""
    code = re.sub(r'"""[\s\S]*?"""|"[^"\n]*"|#.*', "", "\n".join(lines))
    return set(re.findall(r"(?<![\w.])[A-Za-z_]\w*", code))


@cache
def _helpers(runtime: str) -> dict[str, str]:
    """The source of each top-level definition in a file of `gdew/numeric/runtime`."""
    text = files("gdew.numeric.runtime").joinpath(f"{runtime}.py").read_text(encoding="utf-8")
    lines, found = text.splitlines(), {}
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef):
            name, first = node.name, min([node.lineno, *(d.lineno for d in node.decorator_list)])
        elif isinstance(node, ast.Assign):
            name, first = ast.unparse(node.targets[0]), node.lineno
        else:
            continue
        found[name] = "\n".join(lines[first - 1 : node.end_lineno])
    return found


def _calling_numpy(name: str, parameters: str, arguments: str, shape: str) -> str:
    """A compiled function that calls the helper `name` as it is."""
    lines = [
        f"value = np.empty({shape}, A.dtype)",
        "with numba.objmode():",
        f"    np.copyto(value, {name}({arguments}))",
        "return value[()]" if shape == "()" else "return value",
    ]
    return function(f"{name}_jit", [parameters], "Any", [], Body(lines, ["@_jit"]))


def module(about: Paragraphs, parts: Sequence[str], runtimes: Sequence[str]) -> str:
    """A whole module: `parts`, then the helpers that they use, under the imports that all use."""
    helpers = {name: text for runtime in runtimes for name, text in _helpers(runtime).items()}
    for name in _COMPILED_AS_THEY_ARE:
        helpers[f"{name}_jit"] = "@_jit\n" + _CALL_TO_COMPILE.sub(r"\1_jit(", helpers[name])
    helpers |= {f"{name}_jit": _calling_numpy(name, *way) for name, way in _LEFT_TO_NUMPY.items()}
    used = words_in(parts)
    while more := words_in(helpers[name] for name in used & helpers.keys()) - used:
        used |= more
    copied = [text for name, text in helpers.items() if name in used]
    functions = [text for text in copied if text.startswith(("def ", "@"))]
    constants = [text for text in copied if text not in functions]
    head = ["\n".join(docstring(about, depth=0))]
    if used & {"l", "I", "O"}:
        head.append("# ruff: noqa: E741")
    for modules, packages in zip(_MODULES, _FROM, strict=True):
        lines = [f"import {spelled}" for name, spelled in modules.items() if name in used]
        for package, names in packages.items():
            if wanted := [name for name in names if name in used]:
                lines.append(f"from {package} import {', '.join(wanted)}")
        head.append("\n".join(lines))
    head.append("\n".join(constants))
    return "\n\n\n".join(["\n\n".join(filter(None, head)), *parts, *functions]) + "\n"
