"""Loading plug-ins: Python files that define estimators, observers or jump laws."""

import os
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    SOURCE_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    SourceFileLoader,
)
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from jhmc.errors import InputError
from jhmc.estimators.registry import USERS_ESTIMATORS, USERS_OBSERVERS
from jhmc.model.jumps import LAWS
from jhmc.plugins import crashes, generators
from jhmc.plugins.code import from_users_frame, summary
from jhmc.plugins.generators import GLOBAL_GENERATORS
from jhmc.plugins.origin import is_users, package_of, place_of

_REGISTRIES: dict[str, dict[str, Any]] = {
    "estimator": USERS_ESTIMATORS,
    "observer": USERS_OBSERVERS,
    "jump law": LAWS,
}

_loaded: dict[Path, ModuleType] = {}  # in order
_defined_in: dict[tuple[str, str], Path] = {}  # by kind and name: the file with the definition
_already_imported: set[str] = set()  # before any plug-in was loaded


class _FromSource(SourceFileLoader):
    """Cached bytecode can outlive an edit that is made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def load_plugin(file: str | os.PathLike[str]) -> ModuleType:
    """Run a Python file that defines estimators, observers or jump laws, as `--plugin FILE` does.

    The file may import the files beside it. Workers get their code with the work, and need no
    copy. Loading a file again picks up any edit to it or to those files.

    Args:
        file: The plug-in.

    Returns:
        Its module.

    Raises:
        InputError: If it raises an exception, or defines a name that a plug-in with another
            file name has defined.

    Example:
        >>> _ = jhmc.init()
        >>> jhmc.load_plugin("configs/least_squares.py").least_squares.name
        'least_squares'
    """
    path = Path(file).absolute()
    for key, earlier in list(_defined_in.items()):
        if earlier.name == path.name or not earlier.exists():  # a new version replaces it
            del _defined_in[key]
    return _load(file)


def load_plugins(files: Iterable[str | os.PathLike[str]]) -> None:
    """Those of one command. No two may define the same name."""
    _defined_in.clear()
    for file in files:
        _load(file)


def _load(file: str | os.PathLike[str]) -> ModuleType:
    path = Path(file).absolute()
    if not path.is_file():
        raise InputError(f"--plugin {file}: no such file")
    _prepare_imports(path)
    module = ModuleType(f"jhmc_plugin_{path.stem.replace('.', '_')}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = _loaded[path] = module
    before = {kind: dict(registry) for kind, registry in _REGISTRIES.items()}
    try:
        _run(module, path, file)
        _claim_names(before, path)
    except InputError:
        for kind, registry in _REGISTRIES.items():
            registry.clear()
            registry.update(before[kind])
        raise
    return module


def _prepare_imports(path: Path) -> None:
    """So that it imports the files beside it as they are now, and not another plug-in's."""
    if not _loaded:
        _already_imported.update(sys.modules)
    folders = [earlier.parent for earlier in _loaded]
    if path in _loaded or folders[-1:] != [path.parent]:
        for name in sys.modules.keys() - _already_imported:
            if _is_beside(name, folders):
                del sys.modules[name]
    _loaded.pop(path, None)
    # After the libraries, so that a random.py there hides nothing; before other plug-ins' folders.
    place = next((i for i, entry in enumerate(sys.path) if Path(entry) in folders), len(sys.path))
    if str(path.parent) not in sys.path[: place + 1]:
        sys.path.insert(place, str(path.parent))
    loaders = (ExtensionFileLoader, EXTENSION_SUFFIXES), (_FromSource, SOURCE_SUFFIXES)
    sys.path_importer_cache[str(path.parent)] = FileFinder(str(path.parent), *loaders)


def _is_beside(name: str, folders: list[Path]) -> bool:
    namespace = getattr(sys.modules[name], "__dict__", {})
    if not is_users(namespace):
        return False
    place, package = place_of(namespace), package_of(name)
    homes = [folder / home for folder in folders for home in (package, f"{package}.py")]
    return place is not None and any(map(Path(place).is_relative_to, homes))


def _run(module: ModuleType, path: Path, file: str | os.PathLike[str]) -> None:
    crashes.write_note(crashes.note_of(f"the plug-in {file}"))
    try:
        with redirect_stdout(sys.stderr), generators.preserved(GLOBAL_GENERATORS):
            generators.seed_all(GLOBAL_GENERATORS, ())  # a table drawn on import is then the same
            exec(_FromSource(module.__name__, str(path)).get_code(module.__name__), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"--plugin {file}: {summary(error)}") from from_users_frame(error)
    finally:
        crashes.write_note(crashes.IDLE)


def _claim_names(before: dict[str, dict[str, Any]], plugin: Path) -> None:
    claims = {}
    for kind, registry in _REGISTRIES.items():
        for name, definition in registry.items():
            if definition is before[kind].get(name):
                continue
            claims[kind, name] = file = _file_of(definition, plugin)
            if (other := _defined_in.get((kind, name), file)) != file:
                raise InputError(f"{other} and {file} both define the {kind} {name}; rename one")
    _defined_in.update(claims)


def _file_of(definition: Any, plugin: Path) -> Path:
    """Not always the plug-in's own: two plug-ins may both import a third file that defines it."""
    module = sys.modules.get(getattr(definition, "function", definition).__module__)
    namespace = vars(module) if module else {}
    return Path(namespace.get("__file__", plugin) if is_users(namespace) else plugin).resolve()
