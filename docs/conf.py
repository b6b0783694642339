"""Sphinx's settings. Build the manual with `sphinx-build -W docs build/manual`.

The pages are plain Markdown, so that they also read well on a code host. What only Sphinx
understands is added here as each page is read: the tables of contents and the two references.
"""

import inspect
import re

from typer.main import get_command

import jhmc
from jhmc.cli.app import app

project = "jhmc"
release = jhmc.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings say in words what each parameter takes
autodoc_preserve_defaults = True
napoleon_use_ivar = True

html_theme = "furo"
html_title = f"jhmc {release}"
html_show_copyright = False
smartquotes = False  # they would turn the two hyphens of an option into a dash


def with_contents(index):
    """Each section of the index becomes a part of the sidebar, with the pages that it links to."""
    trees = []
    for section in index.split("\n## ")[1:]:
        title = section.partition("\n")[0]
        pages = "\n".join(re.findall(r"\]\(([\w/-]+)\.md\)", section))
        trees.append(f"```{{toctree}}\n:hidden:\n:caption: {title}\n\n{pages}\n```\n")
    return "\n".join([index, *trees])


def with_docstrings(page):
    """Replace each comment `<!-- docstrings: NAME NAME -->` by the docstrings of those names."""

    def directive(name):
        if inspect.isclass(getattr(jhmc, name)):
            return f".. autoclass:: jhmc.{name}\n   :members:\n   :exclude-members: model_config\n"
        return f".. autofunction:: jhmc.{name}\n"

    def directives(comment):
        return "```{eval-rst}\n" + "\n".join(map(directive, comment[1].split())) + "```"

    return re.sub(r"<!-- docstrings:(.*?)-->", directives, page, flags=re.DOTALL)


def with_options(page):
    """Append each command's help and a table of its options, as Typer knows them."""
    lines = [page]
    for name, command in get_command(app).commands.items():
        lines += [f"## jhmc {name}", "", command.help, "", "| Option | Use |", "|---|---|"]
        lines += [*map(option_row, command.params), ""]
    return "\n".join(lines)


def option_row(option):
    if option.param_type_name == "argument":
        usage = (option.metavar or option.name.upper()) + ("..." if option.nargs < 0 else "")
    else:
        names = " / ".join([*option.opts, *option.secondary_opts])
        usage = names if option.is_flag else f"{names} {option.metavar or option.name.upper()}"
    use = option.help
    default = option.show_default if isinstance(option.show_default, str) else option.default
    if default:
        use += f" The default is {default}."
    cells = (f"`{usage}`", use)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


GENERATED = {
    "index": with_contents,
    "reference/python": with_docstrings,
    "reference/commands": with_options,
}


def generate(sphinx, name, source):
    if name in GENERATED:
        source[0] = GENERATED[name](source[0])


def setup(sphinx):
    sphinx.connect("source-read", generate)
