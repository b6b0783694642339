"""One writer for each run."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from jhmc.errors import InputError

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its holder dies, however it dies.

    Where it has no `flock`, the file itself may be the lock, and that outlives a killed run.
    """
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / ".lock"
    lock = FileLock(file)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{folder}: another jhmc is writing this run; wait for it, or choose another --out. "
            f"If none is running, on any machine, delete {file}"
        ) from None
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
            raise
        raise InputError(
            f"{folder}: its file system cannot lock files, so two runs could mix there. Choose a "
            "folder on another disk with --out, and copy the run here afterwards"
        ) from None
    try:
        yield
    finally:
        lock.release()
