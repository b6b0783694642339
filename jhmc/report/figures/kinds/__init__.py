"""The kinds of figure. Each file here is one, under the file's name, and has:

OPTIONS: those of `scaling`, `measure`, `x`, `y` and `null` that it takes.
draw(request): its figures of one run, as `Drawing`s.
"""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

KINDS = [module.name for module in iter_modules(__path__)]


def kind_named(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
