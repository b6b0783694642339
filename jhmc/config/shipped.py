"""The configs that come with jhmc."""

import os
import shutil
from pathlib import Path

from jhmc.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the repository's `configs` inside the package.
_FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.yaml"))}


def find_config(path: Path) -> Path:
    """`path` if it is a file, or else the shipped config of that name."""
    if path.exists() and not path.is_dir():
        return path
    configs = shipped()
    if (name := str(path).removesuffix(".yaml")) in configs:
        return configs[name]
    raise InputError(f"{path}: no such file, and no shipped config ({', '.join(configs)})")


def init(folder: str | os.PathLike[str] = "configs") -> list[Path]:
    """Copy the shipped configs into `folder`, and return the copies. Existing files are kept."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    copies = {path: Path(folder, path.name) for path in shipped().values()}
    return [shutil.copyfile(path, copy) for path, copy in copies.items() if not copy.exists()]
