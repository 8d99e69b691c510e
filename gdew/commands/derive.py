import click


@click.command()
def derive() -> None:
    raise NotImplementedError
