"""Laws for the Lévy process L of (1.4). Each describes J, the jumps of the log price.

To add a law, subclass `JumpLaw` or `CompoundPoisson`, and name it as the default of its `law`.
"""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from jhmc.errors import unknown
from jhmc.model.fields import KeyProblem
from jhmc.model.jumps.law import LAWS, CompoundPoisson, JumpLaw, is_built_in, name_taken
from jhmc.model.jumps.sizes import Exponential, Kou, Normal, Scipy, by_name
from jhmc.model.jumps.tempered_stable import TemperedStable

__all__ = [
    "LAWS",
    "CompoundPoisson",
    "Exponential",
    "JumpLaw",
    "Jumps",
    "Kou",
    "Normal",
    "Scipy",
    "TemperedStable",
    "jump_law",
]


def jump_law(block: Any) -> JumpLaw:
    """The law that a `jumps` block names. In Python, `law` may be a frozen scipy.stats law."""
    if isinstance(block, JumpLaw):
        # It would be stored as the built-in law.
        if is_built_in(block.law) and type(block) is not LAWS[block.law]:
            raise KeyProblem("law", name_taken(type(block), block.law))
        return block
    if not isinstance(block, dict):
        raise ValueError("expected keys such as {law: normal, intensity: 1, sd: 0.1}")
    if hasattr(block.get("law"), "dist"):
        block = block | by_name(block["law"])
    name = block.get("law")
    if not isinstance(name, str):
        raise KeyProblem("law", f"name a law: {', '.join(LAWS)}")
    if name not in LAWS:
        raise KeyProblem("law", unknown("law", name, LAWS))
    return LAWS[name].model_validate(block)


Jumps = Annotated[SerializeAsAny[JumpLaw], BeforeValidator(jump_law)]
