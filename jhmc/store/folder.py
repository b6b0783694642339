"""Taking a folder for a run, and clearing it. Only files that jhmc wrote are ever removed."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from jhmc.errors import InputError
from jhmc.files import UNFINISHED, remove_written
from jhmc.store.chunks import FOLDER, Chunk, ChunkFile
from jhmc.store.manifest import Manifest, made_by_jhmc, read_manifest, write_manifest

_INCOMING = f"{UNFINISHED}chunks"


def stored_manifest(folder: Path, overwrite: bool) -> Manifest | None:
    """What a run in `folder` would resume from. Refuses a folder that jhmc did not make."""
    if made_by_jhmc(folder):
        return None if overwrite else read_manifest(folder)
    if folder.exists() and not (
        folder.is_dir() and all(p.name[0] == "." for p in folder.iterdir())
    ):
        raise InputError(f"{folder}: exists, and is not a run; choose another folder with --out")
    return None


def remove_unfinished(folder: Path) -> None:
    shutil.rmtree(folder / _INCOMING, ignore_errors=True)
    for pattern in (f"{UNFINISHED}*", f"{FOLDER}/*/{UNFINISHED}*"):
        for file in folder.glob(pattern):
            file.unlink(missing_ok=True)


def replace_chunks(
    folder: Path, old: Iterable[ChunkFile], new: Iterable[Chunk], manifest: Manifest
) -> list[ChunkFile]:
    """The old chunks, and the tables and plots made of them, go once the new are on the disk."""
    incoming = folder / _INCOMING
    try:
        waiting = [chunk.write(incoming) for chunk in new]
        remove_written(folder)
        for outgoing in old:
            outgoing.file.unlink()
            with suppress(OSError):  # it goes with its last file
                outgoing.file.parent.rmdir()
        write_manifest(folder, manifest)
        placed = []
        for chunk in waiting:
            place = folder / chunk.file.relative_to(incoming)
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(chunk.file, place)
            placed.append(ChunkFile(place, chunk.paths))
        return placed
    finally:
        shutil.rmtree(incoming, ignore_errors=True)
