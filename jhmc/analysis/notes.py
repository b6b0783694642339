"""What a reader must know before trusting a run's numbers."""

from collections.abc import Iterator

from jhmc.config.study import Cell, Study, describe


def notes(study: Study) -> list[str]:
    """Each once, with the cells that it is about."""
    found: dict[str, list[Cell]] = {}
    for cell in study.cells:
        for note in _notes(cell, alone=len(study.cells) == 1):
            found.setdefault(note, []).append(cell)
    return [note + _cells(cells, len(study.cells)) for note, cells in list(found.items())[:12]]


def _cells(cells: list[Cell], total: int) -> str:
    if len(cells) == total:
        return ""
    more = f", and in {len(cells) - 1} more of the {total} cells" if len(cells) > 1 else ""
    return f" (Where {describe(cells[0].values)}{more}.)"


def _notes(cell: Cell, alone: bool) -> Iterator[str]:
    s = cell.setting
    F = s.model.feller_ratio
    for name, method in s.methods.items():
        if s.jumps and method.observe == "brownian":
            yield (
                f"The jumps cannot affect method {name}: with `observe: brownian` they drop out "
                "of the MLE. `observe: prices` or `observe: data` takes it through the prices."
            )
    grids = [method.on_grid for method in s.methods.values()]
    if any(grids) and 1 <= F <= 2 + 1e-9:
        add = "add a method with" if all(grids) else "see the method with"
        yield (
            "With a Feller ratio of 2 or less, a time grid misses the dips of Y. "
            f"For the continuous-time MLE, {add} `scheme: gridfree`."
        )
    early = [T for T in s.horizons if F > 1 and (F - 1) * s.model.kappa * T < 50]
    if early and not all(method.discrete for method in s.methods.values()):
        when = f"up to T = {early[-1]:g}, where" if alone else "at any T for which"
        yield (
            f"The normal limit of Theorem 5.1 is not yet accurate {when} "
            "(Feller ratio − 1)·κT is under 50."
        )
    seen = any(method.observe != "brownian" for method in s.methods.values())
    if s.jumps and seen and (variance := s.jumps.omitted_variance()):
        yield (
            f"The jumps' cut-off leaves out a variance of {variance:.2g} in a unit of time, "
            f"which is {variance / s.model.theta:.2%} of θ."
        )
