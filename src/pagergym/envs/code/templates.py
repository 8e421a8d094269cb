"""Fill the templates in files/templates."""

from pathlib import Path
from string import Template

_TEMPLATES = Path(__file__).with_name("files") / "templates"


def render(template: str, **values: object) -> str:
    """The named template, with its `$names` filled in."""
    return Template((_TEMPLATES / f"{template}.tmpl").read_text("utf-8")).substitute(values)
