"""Whether a study may continue a stored run. It may only add to it, so that nothing mixes."""

from collections.abc import Collection, Iterator
from pathlib import Path
from shlex import quote
from typing import Any

from jhmc.config.study import describe
from jhmc.errors import InputError
from jhmc.store.manifest import FILE, Manifest

ELSEWHERE = "Choose another folder with --out, or replace the run with --overwrite"

Change = tuple[str | None, str]  # the method that it concerns, if only one; and what it is


def remedy(methods: Collection[str | None]) -> str:
    """For a change that concerns these methods, or with None among them the whole run."""
    if None in methods:
        return ELSEWHERE
    redo = " ".join(f"--redo {quote(str(name))}" for name in dict.fromkeys(methods))
    return f"To draw that again and keep the rest, add {redo}. Or: {ELSEWHERE.lower()}"


def check_continues(old: Manifest, new: Manifest, redo: Collection[str], folder: Path) -> None:
    """The methods in `redo` may differ in any way, or be gone."""
    shared = [key for key in old.cells[0].values if key in new.cells[0].values]
    shared = [key for key in shared if not any(key.startswith(f"methods.{m}.") for m in redo)]
    heirs: dict[tuple[Any, ...], list[int]] = {}
    for index, cell in enumerate(new.cells):
        heirs.setdefault(tuple(cell.values[key] for key in shared), []).append(index)
    for index, cell in enumerate(old.cells):
        values = {key: cell.values[key] for key in shared}
        lost: list[Change] = [(None, f"the sweep no longer has {describe(values)}")]
        candidates = heirs.get(tuple(values.values()), [])
        found = (
            [change for change in _changes(old, index, new, heir) if change[0] not in redo]
            for heir in candidates
        )
        if changes := min(found, key=len, default=lost):
            methods, texts = zip(*changes, strict=True)
            raise InputError(
                f"{folder / FILE} is of another config: {'; '.join(texts[:6])}. "
                f"A run can only gain paths, methods and sweep values. {remedy(methods)}"
            )


def _changes(old: Manifest, i: int, new: Manifest, j: int) -> Iterator[Change]:
    before, after = old.cells[i].setting.plain(), new.cells[j].setting.plain()
    after["paths"] = min(before["paths"], after["paths"])
    for config in (before, after):
        config.pop("measures", None)
    then, now = before.pop("methods"), after.pop("methods")
    yield from ((None, text) for text in _differences(before, after, ""))
    for name, method in then.items():
        if name not in now:
            yield name, f"methods.{name} is gone"
            continue
        texts = list(_differences(method, now[name], f"methods.{name}."))
        yield from ((name, text) for text in texts)
        stored, given = old.about[old.jobs[i][name]], new.about[new.jobs[j][name]]
        for role, source in given.sources.items() if not texts else ():
            if stored.sources.get(role, source) != source:
                code = (
                    f"jump law {after['jumps']['law']}"
                    if role == "law_source"
                    else f"estimator {given.estimator}"
                )
                yield name, f"the source of the {code}, in method {name}, has changed"


def _differences(before: dict[str, Any], after: dict[str, Any], prefix: str) -> Iterator[str]:
    for key in before | after:
        if key not in before or key not in after:
            yield f"{prefix}{key} {'is gone' if key in before else 'is new'}"
        elif isinstance(before[key], dict) and isinstance(after[key], dict):
            yield from _differences(before[key], after[key], f"{prefix}{key}.")
        elif before[key] != after[key] or (
            prefix.endswith(".options.") and repr(before[key]) != repr(after[key])
        ):
            yield f"{prefix}{key} was {before[key]} and is now {after[key]}"
