"""Whose a module is: the user's, or a library's. Only the user's code is hashed and sent."""

import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


def package_of(module_name: object) -> str:
    return str(module_name).partition(".")[0]


def is_built_in(thing: Any) -> bool:
    """Whether a function or a class is jhmc's own."""
    return package_of(getattr(thing, "__module__", "")) == "jhmc"


def is_users(namespace: Mapping[str, Any]) -> bool:
    """Of a module's `vars`, or a function's globals. A notebook's have no file."""
    package = package_of(namespace.get("__name__"))
    if package in ("jhmc", *sys.builtin_module_names):
        return False
    if package == "__main__":
        return True
    if place := place_of(namespace):
        return not is_installed(place)
    return package not in sys.stdlib_module_names


def place_of(namespace: Mapping[str, Any]) -> str | None:
    """A module's file, or the folder of a package that has none."""
    return namespace.get("__file__") or next(iter(namespace.get("__path__", ())), None)


@cache
def is_installed(file: str) -> bool:
    path = Path(file)
    in_packages = not _PACKAGE_FOLDERS.isdisjoint(path.parts)
    return in_packages or path.is_relative_to(sysconfig.get_path("stdlib"))
