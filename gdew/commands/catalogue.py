"""`gdew list`."""

from itertools import groupby

import click

from gdew.rules.catalogue import listings


@click.command("list")
def list_rules() -> None:
    """Show the catalogue of rules, by topic."""
    rules = listings()
    width = max(len(rule.name) for rule in rules)
    sections = (
        "\n".join([topic, *(f"  {rule.name:{width}}  {rule.summary}" for rule in group)])
        for topic, group in groupby(rules, key=lambda rule: rule.topic)
    )
    click.echo("\n\n".join(sections))
