"""Derivations as terminal text, LaTeX, Markdown or JSON."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from gdew.derive import layout
from gdew.derive.derivation import Derivation, Derived, Format, Prose, Step
from gdew.errors import GdewError
from gdew.notation.escaping import escape_latex, escape_markdown
from gdew.notation.expression import Expr, Relation
from gdew.notation.latex import to_latex
from gdew.notation.scope import Scope
from gdew.notation.text import to_text
from gdew.rules.rule import Update


class _Writer(ABC):
    @abstractmethod
    def plain(self, text: str) -> str: ...
    @abstractmethod
    def inline(self, expr: Expr) -> str: ...
    @abstractmethod
    def display(self, exprs: Sequence[Expr]) -> str: ...
    @abstractmethod
    def heading(self, title: str, level: int) -> str: ...
    @abstractmethod
    def steps(self, lines: Sequence[layout.Line]) -> str: ...

    def prose(self, parts: Prose) -> str:
        return "".join(self.plain(p) if isinstance(p, str) else self.inline(p) for p in parts)

    def sentence(self, lead: str, exprs: Iterable[Expr]) -> str:
        listed = ", ".join(map(self.inline, exprs))
        return f"{lead} {listed}." if listed else ""

    def remarks(self, line: layout.Line) -> list[str]:
        parts = (
            self.prose(line.reason),
            self.sentence("Here", line.where),
            self.sentence("Needs", line.conditions),
        )
        return [part for part in parts if part]

    def page(self, derived: Derived) -> str:
        rule, update = derived.rule, derived.update
        blocks = [
            self.heading(rule.title, 1) if rule.title else "",
            self.sentence("Let", layout.given(derived)),
        ]
        for section in layout.sections(derived):
            blocks += self.section(section)
        if update:
            equations = layout.equations(update.equations)
            is_derived = any(each.steps and each.subject for each in derived.derivations)
            title = "The rule" if is_derived else "The rule, which is stated, not derived"
            blocks += [
                self.heading(title, 2),
                self.display(equations),
                self.sentence("Here", layout.explained(equations, scope=derived.scope)),
                self.sentence("It starts from", [update.start, *layout.equations(update.initial)]),
            ]
        return "\n\n".join(block for block in blocks if block) + "\n"

    def section(self, section: layout.Section) -> list[str]:
        blocks = [
            self.heading(section.title, 2) if section.title else "",
            self.display([section.problem]),
            self.sentence("Here", section.where),
        ]
        if not section.lines:
            return [*blocks, "There is nothing to derive: this is already a closed form."]
        return [
            *blocks,
            self.steps(section.lines),
            "Result:",
            self.display([section.result]),
            self.sentence("Here", section.result_where),
            self.sentence("This assumes", section.assumptions),
            section.doubt and self.plain(f"A numerical check could not decide: {section.doubt}."),
        ]


class _Text(_Writer):
    def plain(self, text: str) -> str:
        return "".join(c if c.isprintable() else " " for c in text)

    def inline(self, expr: Expr) -> str:
        return to_text(expr)

    def display(self, exprs: Sequence[Expr]) -> str:
        return "\n".join(f"    {to_text(expr)}" for expr in exprs)

    def heading(self, title: str, level: int) -> str:
        return f"{self.plain(title)}\n{'═─'[level - 1] * len(title)}"

    def steps(self, lines: Sequence[layout.Line]) -> str:
        rows = []
        for line in lines:
            statement = line.statement
            shown = (
                f"  {statement.sign} {to_text(statement.right)}"
                if line.continues
                else to_text(statement)
            )
            rows += [
                f"{line.number:>2}. {shown}",
                *(f"        {each}" for each in self.remarks(line)),
            ]
        return "\n".join(rows)


class _Markdown(_Writer):
    def plain(self, text: str) -> str:
        return escape_markdown(text)

    def inline(self, expr: Expr) -> str:
        return f"${to_latex(expr)}$"

    def display(self, exprs: Sequence[Expr]) -> str:
        return "\n\n".join(f"$$\n{to_latex(expr)}\n$$" for expr in exprs)

    def heading(self, title: str, level: int) -> str:
        return f"{'#' * (level + 1)} {self.plain(title)}"

    def steps(self, lines: Sequence[layout.Line]) -> str:
        return "\n\n".join(
            f"**{line.number}.** {' '.join(self.remarks(line))}\n\n{self.display([line.statement])}"
            for line in lines
        )


class _Latex(_Markdown):
    def plain(self, text: str) -> str:
        return escape_latex(text)

    def display(self, exprs: Sequence[Expr]) -> str:
        return "\n".join(f"\\[ {to_latex(expr)} \\]" for expr in exprs)

    def heading(self, title: str, level: int) -> str:
        return f"\\{'sub' * (level - 1)}section*{{{self.plain(title)}}}"

    def steps(self, lines: Sequence[layout.Line]) -> str:
        items = (
            f"\\item {' '.join(self.remarks(line))}\n{self.display([line.statement])}"
            for line in lines
        )
        return "\n".join([r"\begin{enumerate}", *items, r"\end{enumerate}"])


def _both(expr: Expr) -> dict[str, str]:
    return {"latex": to_latex(expr), "text": to_text(expr)}


def _all(exprs: Iterable[Expr]) -> list[dict[str, str]]:
    return [_both(expr) for expr in exprs]


def _data(derived: Derived) -> dict[str, Any]:
    return {
        "name": derived.rule.name,
        "title": derived.rule.title,
        "let": _all(layout.given(derived)),
        "derivations": [_section_data(section) for section in layout.sections(derived)],
        "update": _update_data(derived.update, derived.scope) if derived.update else None,
    }


def _section_data(section: layout.Section) -> dict[str, Any]:
    result = section.result.right if isinstance(section.result, Relation) else section.result
    return {
        "title": section.title,
        "problem": _both(section.problem) | {"where": _all(section.where)},
        "steps": [_line_data(line) for line in section.lines],
        "result": _both(result) | {"where": _all(section.result_where)},
        "assumptions": _all(section.assumptions),
        "doubt": section.doubt,
    }


def _line_data(line: layout.Line) -> dict[str, Any]:
    return {
        "number": line.number,
        **_both(line.statement),
        "reason": _Text().prose(line.reason),
        "conditions": _all(line.conditions),
        "where": _all(line.where),
    }


def _update_data(update: Update, scope: Scope) -> dict[str, Any]:
    equations = layout.equations(update.equations)
    return {
        "start": _both(update.start),
        "initial": _all(layout.equations(update.initial)),
        "equations": _all(equations),
        "where": _all(layout.explained(equations, scope=scope)),
        "hyperparameters": [each.symbol.name.identifier for each in update.hyperparameters],
    }


def render(derived: Derived, format: Format) -> str:
    if format == "json":
        return json.dumps(_data(derived), indent=2, ensure_ascii=False) + "\n"
    writers: dict[str, _Writer] = {"text": _Text(), "latex": _Latex(), "markdown": _Markdown()}
    if format not in writers:
        raise GdewError(f"gdew has no format {format!r}; ask for json, {', '.join(writers)}.")
    return writers[format].page(derived)


def steps_as_text(steps: Iterable[Step]) -> str:
    return _Text().steps(list(layout.lines(steps)))


def steps_as_markdown(steps: Iterable[Step]) -> str:
    return _Markdown().steps(list(layout.lines(steps)))


def derivation_as_markdown(derivation: Derivation) -> str:
    return "\n\n".join(filter(None, _Markdown().section(layout.section(derivation))))
