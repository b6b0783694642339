"""Checking the names of measures in a config, which `config/` does not know."""

from jhmc.analysis.measures import check_null, measure_names
from jhmc.analysis.precision import check_target
from jhmc.config.setting import Setting
from jhmc.errors import InputError
from jhmc.model.fields import KeyProblem


def check_setting(setting: Setting) -> None:
    try:
        check_null(measure_names(setting.measures or ()), has_null=False)
    except InputError as error:
        raise KeyProblem("measures", str(error)) from None
    for name in setting.precision or ():
        try:
            check_target(name)
        except InputError as error:
            raise KeyProblem(("precision", name), str(error)) from None
