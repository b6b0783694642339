"""The configs that come with jhmc."""

import os
from pathlib import Path

from jhmc.errors import InputError
from jhmc.files import atomically

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the repository's `configs` inside the package.
_FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.yaml"))}


def examples() -> list[Path]:
    """What `init` copies: the configs, and the estimators that go with them."""
    return [*shipped().values(), *sorted(_FOLDER.glob("*.py"))]


def find_config(path: Path) -> Path:
    """`path` if it is a file, or else the shipped config of that name."""
    if path.exists() and not path.is_dir():
        return path
    configs = shipped()
    if (name := str(path).removesuffix(".yaml")) in configs:
        return configs[name]
    raise InputError(f"{path}: no such file, and no shipped config ({', '.join(configs)})")


def init(folder: str | os.PathLike[str] = "configs") -> list[Path]:
    """Copy the shipped configs and their example estimators into a folder, for you to edit.

    Args:
        folder: Where to put them. It is made if need be, and a file that it has already is kept.

    Returns:
        The files that were written.

    Example:
        >>> "feller.yaml" in [file.name for file in jhmc.init("configs")]
        True
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    copies = {Path(folder, path.name): path for path in examples()}
    made = [copy for copy in copies if not os.path.lexists(copy)]
    for copy in made:
        # With no record, since a copy is the user's from the start.
        with atomically(copy) as temporary:
            temporary.write_bytes(copies[copy].read_bytes())
    return made
