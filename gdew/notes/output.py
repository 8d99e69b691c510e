"""Findings as text, JSON and GitHub's annotations."""

import json
from dataclasses import asdict

from gdew.notes.findings import Finding, Findings


def as_text(findings: Findings, *, everything: bool) -> str:
    """The wrong formulas and the files or macros that could not be read, then a summary."""
    shown = [f for f in findings if everything or f.verdict == "wrong" or not f.formula]
    return "\n\n".join([*map(str, shown), findings.summary()])


def as_json(findings: Findings) -> str:
    items = [asdict(finding) | {"file": str(finding.file)} for finding in findings]
    return json.dumps(items, indent=2, ensure_ascii=False)


def as_annotations(findings: Findings, *, everything: bool) -> str:
    notices = [f for f in findings if f.verdict == "skipped" and (everything or not f.formula)]
    lines = [_annotation("error", finding) for finding in findings.wrong]
    lines += [_annotation("notice", finding) for finding in notices]
    return "\n".join([*lines, findings.summary()])


def _annotation(level: str, finding: Finding) -> str:
    file = _escaped(finding.file.as_posix()).replace(":", "%3A").replace(",", "%2C")
    body = "\n".join(filter(None, (finding.message, finding.formula, finding.repair)))
    return (
        f"::{level} file={file},line={finding.line},title=gdew {finding.verdict}::{_escaped(body)}"
    )


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
