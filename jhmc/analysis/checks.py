"""Checking the names of measures in a config, which `config/` does not know."""

from jhmc.analysis.measures import measure_names
from jhmc.analysis.precision import check_targets
from jhmc.config.setting import Setting
from jhmc.errors import InputError
from jhmc.model.fields import KeyProblem


def check_setting(setting: Setting) -> None:
    try:
        measure_names(setting.measures or ())
    except InputError as error:
        raise KeyProblem("measures", str(error)) from None
    for name, target in (setting.precision or {}).items():
        try:
            check_targets({name: target})
        except InputError as error:
            raise KeyProblem(("precision", name), str(error)) from None
