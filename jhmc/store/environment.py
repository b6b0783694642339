"""What a number depends on besides its config: the libraries, and numpy's random streams."""

import hashlib
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

import jhmc
from jhmc.sampling.streams import Role, stream

# Workers must agree on these. numba is not among them: both loops give the same paths.
SHARED = ("jhmc", "source", "python", "numpy", "scipy", "pydantic")


@cache
def versions() -> dict[str, str]:
    source = hashlib.sha256()
    package = Path(jhmc.__file__).parent
    for file in sorted(package.rglob("*.py"), key=Path.as_posix):
        if not file.is_relative_to(package / "configs"):  # examples, which only a wheel has here
            source.update(file.read_bytes().replace(b"\r", b""))
    installed = {
        "jhmc": jhmc.__version__,
        "source": source.hexdigest()[:12],
        "python": ".".join(platform.python_version_tuple()[:2]),
    }
    for name in ("numpy", "scipy", "pydantic", "numba"):
        with suppress(metadata.PackageNotFoundError):
            installed[name] = metadata.version(name)
    return installed


def fingerprint() -> str:
    """Of every kind of draw that the samplers make. numpy may change them between versions."""
    rng, n = stream(0, Role.W, 0), 1000
    draws = [
        rng.standard_normal(n),
        rng.standard_exponential(n),
        rng.random(n),
        *(rng.standard_gamma(shape, n) for shape in (0.5, 50)),
        *(rng.poisson(mean, n) for mean in (2, 400)),
        rng.integers(40_960, size=n),
    ]
    # In single precision, since maths libraries differ in the last bit.
    return hashlib.sha256(np.concatenate(draws).astype("<f4").tobytes()).hexdigest()[:16]
