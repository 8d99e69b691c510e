"""A verdict as text, Markdown, JSON and JUnit XML."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args
from xml.etree import ElementTree

from gdew.errors import GdewError
from gdew.files import read_text, write_atomically
from gdew.notation.escaping import escape_markdown
from gdew.verify.results import Check, Failure, Outcome, Verdict

_COLUMNS = {
    "step": "steps",
    "result": "results",
    "update": "update",
    "claim": "claims",
    "code": "code",
    "edit": "edits",
}
_WIDEST = 100
_SUITES = "gdew verify"
_NOT_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def as_text(verdict: Verdict, *, every_check: bool = False) -> str:
    """A table, then what failed or is undecided, then the conclusion."""
    rows = _check_rows(verdict) if every_check or _is_short(verdict) else _subject_rows(verdict)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n\n".join(["\n".join(table), *_findings(verdict), conclusion(verdict)])


def as_markdown(verdict: Verdict) -> str:
    head, *body = _check_rows(verdict) if _is_short(verdict) else _subject_rows(verdict)
    rows = [head, ["---"] * len(head), *([_escaped(cell) for cell in row] for row in body)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    blocks = (re.sub("(?m)^", "    ", finding) for finding in _findings(verdict))
    return "\n\n".join([table, *blocks, _escaped(conclusion(verdict))])


def as_json(verdict: Verdict) -> str:
    record = {
        "status": verdict.status,
        "seed": verdict.seed,
        "undecided_share": verdict.undecided_share,
        "checks": [asdict(check) for check in verdict.checks],
    }
    return json.dumps(_finite(record), indent=2, ensure_ascii=False)


def as_junit(verdict: Verdict) -> bytes:
    """One test suite for each subject. An undecided check is a skipped test."""
    root = ElementTree.Element("testsuites", name=_SUITES)
    for subject in verdict.subjects:
        checks = verdict.about(subject)
        suite = _element(root, "testsuite", name=subject, tests=len(checks), errors=0)
        suite.set("failures", str(sum(check.outcome == "failed" for check in checks)))
        suite.set("skipped", str(sum(check.outcome == "undecided" for check in checks)))
        for check in checks:
            case = _element(suite, "testcase", classname=subject, name=check.title)
            if check.outcome == "failed":
                failure = _element(case, "failure", message=check.message)
                failure.text = _NOT_XML.sub("?", _finding(check))
            elif check.outcome == "undecided":
                _element(case, "skipped", message=check.message)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def check_replaceable(path: Path) -> None:
    """Refuse a file for the JUnit report that holds anything but an earlier one."""
    if path.is_file() and (text := read_text(path)) and f'<testsuites name="{_SUITES}"' not in text:
        raise GdewError(f"{path} is not a report of gdew's; delete it, or choose another name.")


def write_junit(verdict: Verdict, path: Path) -> None:
    check_replaceable(path)
    write_atomically(path, as_junit(verdict))


def conclusion(verdict: Verdict) -> str:
    total = sum(check.comparisons for check in verdict.checks)
    share = f"{verdict.undecided_share:.1%} of {total:,} comparisons undecided; " if total else ""
    if verdict.failures:
        head = f"{len(verdict.failures)} of {len(verdict.checks)} checks failed"
    elif verdict.unsettled:
        head = f"Too little was decided about {', '.join(verdict.unsettled)}"
    elif undecided := sum(check.outcome == "undecided" for check in verdict.checks):
        head = f"Nothing failed; {undecided} of {len(verdict.checks)} checks undecided"
    else:
        head = "All holds"
    if edits := [check for check in verdict.checks if check.kind == "edit"]:
        share += f"of {len(edits)} edits, {_tally(edits)}; "
    return f"{head} ({share}seed {verdict.seed})."


def _is_short(verdict: Verdict) -> bool:
    return all(check.kind == "code" for check in verdict.checks)


def _check_rows(verdict: Verdict) -> list[list[str]]:
    def note(check: Check) -> str:
        if check.failure:
            return check.failure.diagnosis
        return check.message if check.outcome in ("proved", "tested") else ""

    rows = ([c.subject, c.title, c.outcome, note(c)] for c in verdict.checks)
    return [["rule", "check", "outcome", ""], *rows]


def _subject_rows(verdict: Verdict) -> list[list[str]]:
    kinds = [kind for kind in _COLUMNS if any(check.kind == kind for check in verdict.checks)]
    rows = [["rule", *(_COLUMNS[kind] for kind in kinds)]]
    for subject in verdict.subjects:
        checks = verdict.about(subject)
        rows.append([subject, *(_tally([c for c in checks if c.kind == kind]) for kind in kinds)])
    return rows


def _tally(checks: Sequence[Check]) -> str:
    counts = Counter(check.outcome for check in checks)
    parts = (f"{counts[outcome]} {outcome}" for outcome in get_args(Outcome) if counts[outcome])
    return ", ".join(parts).replace("failed", "FAILED") or "-"


def _findings(verdict: Verdict) -> Iterator[str]:
    for outcome in ("undecided", "failed"):
        yield from (_finding(check) for check in verdict.checks if check.outcome == outcome)


def _finding(check: Check) -> str:
    lines = check.message.splitlines()
    if check.failure:
        lines = [f"{check.failure.diagnosis}: {check.message}", *_evidence(check.failure)]
    head = f"{check.outcome.upper()} {check.subject}: {check.title}"
    return "\n  ".join([head, *lines])


def _evidence(failure: Failure) -> Iterator[str]:
    if failure.matches:
        yield f"matches {failure.matches}"
    yield "smallest input:"
    for name, value in failure.arguments.items():
        text = f"  {name} = {value}"
        yield text if len(text) <= _WIDEST else f"{text[:_WIDEST]}… ({len(value)} long)"
    if failure.place:
        yield f"{failure.place}:"
        yield f"  expected {failure.expected!r} ± {failure.tolerance:.1e}"
        yield f"  got      {failure.got!r}"
    if len(failure.reproduce) > 8 * _WIDEST:
        yield "to reproduce: --format json has the whole input, and the call"
    elif failure.reproduce:
        yield "to reproduce:"
        yield from (f"  {line}" for line in failure.reproduce.splitlines())


def _escaped(text: str) -> str:
    return escape_markdown(" ".join(text.split()))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they go as strings."""
    if isinstance(value, dict):
        return {key: _finite(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_finite(part) for part in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _element(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    cleaned = {key: _NOT_XML.sub("?", str(value)) for key, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, cleaned)
