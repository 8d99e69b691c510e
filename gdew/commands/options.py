"""Options that several commands share."""

from pathlib import Path

import click

let = click.option(
    "--let",
    metavar="DECL",
    multiple=True,
    help=r"A declaration in LaTeX, such as 'x \in \mathbb{R}^d' or '\eta > 0'. Repeatable.",
)
preamble = click.option(
    "--preamble",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="A LaTeX file whose macros the formulas use.",
)
