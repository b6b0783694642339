"""Whether a study may continue a stored run. It may only add to it, so that nothing mixes."""

from collections.abc import Collection, Iterator
from pathlib import Path
from shlex import quote
from typing import Any

from jhmc.config.study import describe
from jhmc.errors import InputError
from jhmc.store.identity import REVISION
from jhmc.store.manifest import FILE, Manifest

ELSEWHERE = "Choose another folder with --out, or replace the run with --overwrite"

_FREE = ("measures", "controls", "precision")  # keys that change no path and no estimate
_MOST_SHOWN = 6  # changes in a message

Change = tuple[str | None, str]  # the method that it concerns, if only one; and what it is


def remedy(methods: Collection[str | None]) -> str:
    """For a change that concerns these methods, or with None among them the whole run."""
    if None in methods:
        return ELSEWHERE
    redo = " ".join(f"--redo {quote(str(name))}" for name in dict.fromkeys(methods))
    return f"To draw that again and keep the rest, add {redo}. Or: {ELSEWHERE.lower()}"


def check_continues(old: Manifest, new: Manifest, redo: Collection[str], folder: Path) -> None:
    """The methods in `redo` may differ in any way, or be gone."""
    free = (*_FREE, *(f"methods.{method}." for method in redo))
    shared = [k for k in old.cells[0].values if k in new.cells[0].values and not k.startswith(free)]
    heirs: dict[tuple[Any, ...], list[int]] = {}
    for index, cell in enumerate(new.cells):
        heirs.setdefault(tuple(cell.values[key] for key in shared), []).append(index)
    changes: dict[Change, None] = {}
    for index, cell in enumerate(old.cells):
        values = {key: cell.values[key] for key in shared}
        lost: list[Change] = [(None, f"the sweep no longer has {describe(values)}")]
        by_heir = (
            [change for change in _changes(old, index, new, heir) if change[0] not in redo]
            for heir in heirs.get(tuple(values.values()), [])
        )
        fewest = min(by_heir, key=len, default=lost)
        changes |= dict.fromkeys(fewest)
    if changes:
        methods, texts = zip(*changes, strict=True)
        shown = "; ".join(list(dict.fromkeys(texts))[:_MOST_SHOWN])
        raise InputError(
            f"{folder / FILE} is of another config: {shown}. "
            f"A run can only gain paths, methods and sweep values. {remedy(methods)}"
        )


def _changes(old: Manifest, i: int, new: Manifest, j: int) -> Iterator[Change]:
    """From the stored cell `i` to the new cell `j`."""
    was, now = old.cells[i].setting, new.cells[j].setting
    before, after = was.plain(), now.plain()
    methods_before, methods_after = before.pop("methods"), after.pop("methods")
    for config in (before, after, *methods_before.values(), *methods_after.values()):
        for key in (*_FREE, "paths"):
            config.pop(key, None)
    yield from ((None, text) for text in _differences(before, after, ""))
    for name, method in methods_before.items():
        if name not in methods_after:
            yield name, f"methods.{name} is gone"
            continue
        if now.most_paths(name) < old.cells[i].paths(name):
            change = f"paths was {old.cells[i].paths(name)} and is now {now.most_paths(name)}"
            is_own = was.methods[name].paths or now.methods[name].paths
            yield (name, f"methods.{name}.{change}") if is_own else (None, change)
        texts = list(_differences(method, methods_after[name], f"methods.{name}."))
        stored, current = old.about[old.jobs[i][name]], new.about[new.jobs[j][name]]
        if not texts and before == after:
            law = after.get("jumps", {}).get("law")
            subjects = {
                "estimator": f"the estimator {current.estimator}, in method {name}",
                "observer": f"the observer {method['observe']}, in method {name}",
                "law": f"the jump law {law}, in method {name}",
            }
            texts += _changes_of_code(stored.sources, current.sources, subjects)
        yield from ((name, text) for text in texts)


def _changes_of_code(
    stored: dict[str, str], current: dict[str, str], subjects: dict[str, str]
) -> Iterator[str]:
    if stored.get(REVISION) != current.get(REVISION):
        yield f"{subjects['estimator']}, gives other numbers in this version of jhmc"
    for role, subject in subjects.items():
        if f"{role}_source" in stored:  # of bytecode, and blind to most data
            yield f"{subject}, was stored by jhmc 0.2.0, whose hash cannot show it to be unchanged"
        elif stored.get(f"{role}_code") != current.get(f"{role}_code"):
            yield f"the source of {subject}, has changed, or something that it uses"


def _differences(before: dict[str, Any], after: dict[str, Any], prefix: str) -> Iterator[str]:
    for key in before | after:
        if key not in before or key not in after:
            yield f"{prefix}{key} {'is gone' if key in before else 'is new'}"
        elif isinstance(before[key], dict) and isinstance(after[key], dict):
            yield from _differences(before[key], after[key], f"{prefix}{key}.")
        elif before[key] != after[key] or (
            "options." in prefix and repr(before[key]) != repr(after[key])
        ):
            yield f"{prefix}{key} was {before[key]} and is now {after[key]}"
