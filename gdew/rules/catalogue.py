"""The rules that ship with gdew. Listing them needs no mathematics, so this module stays light."""

import tomllib
from pathlib import Path
from typing import NamedTuple

_FOLDER = Path(__file__).parent


class Listing(NamedTuple):
    name: str
    topic: str
    summary: str


def path_of(name: str) -> Path | None:
    """The file of the catalogue rule `name`, if there is one."""
    spelled = name.replace("_", "-")
    return next((path for path in _FOLDER.glob("*.toml") if path.stem == spelled), None)


def listings() -> list[Listing]:
    """Every rule, in the order of the course."""
    files = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in _FOLDER.glob("*.toml")}
    ordered = sorted(files, key=lambda name: (files[name].get("order", 0), name))
    return [Listing(name, files[name]["topic"], files[name]["summary"]) for name in ordered]


def names() -> list[str]:
    return [listing.name for listing in listings()]
