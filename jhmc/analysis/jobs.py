"""The jobs of a run's folder: what each is of, and which of its chunks are on the disk."""

import logging
from pathlib import Path

from jhmc.store.chunks import Stored, find_stored
from jhmc.store.manifest import About

log = logging.getLogger(__name__)


class StoredJobs:
    """A job is named by its key."""

    def __init__(self, folder: Path, about: dict[str, About], stored: dict[str, Stored]) -> None:
        self.folder, self.about, self._stored = folder, about, stored

    def stored(self, job: str) -> Stored:
        """Checksums are verified the first time that a job is read."""
        if job not in self._stored:
            self._stored[job] = find_stored(self.folder, job)
            for file in self._stored[job].damaged:
                log.warning(f"{file} is damaged, and is left out.")
        return self._stored[job]
