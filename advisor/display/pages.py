"""HTML pages. Each is one file with no script, which opens offline; everything from a user is escaped."""

import base64
import html
import re
from functools import cache
from typing import Any

from advisor.display import advice, chart_specs, digest, equations, forecast_charts, listings, methods, tables
from advisor.plugin import Record

_FRAME_HEIGHT = 720


@cache
def _environment() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from advisor.display.plotting import CSS, MARKS, as_file, legend, svg

    loader = PackageLoader(__package__, "templates")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.globals.update(advice=advice, listings=listings, methods=methods, chart_specs=chart_specs, tables=tables)
    pages.globals.update(digest=digest, forecast_charts=forecast_charts, svg=svg, legend=legend, marks=MARKS)
    pages.globals.update(equations=equations, as_file=as_file, chart_css=CSS, file_name=_file_name)
    return pages


def _file_name(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")[:60] or "figure"


def figures_in(text: str) -> dict[str, str]:
    """The figures that a page offers to save, each under a name of its own."""
    found = re.findall(r'<a download="([^"]+)" href="data:image/svg\+xml;base64,([^"]+)"', text)
    return {
        f"{number:02}-{name}": base64.b64decode(content).decode() for number, (name, content) in enumerate(found, 1)
    }


def page(name: str, **values: Any) -> str:
    return str(_environment().get_template(f"{name}.html").render(**values))


def framed(text: str) -> str:
    """A page in an iframe, which keeps its styles apart from a notebook's."""
    return (
        f'<iframe sandbox srcdoc="{html.escape(text)}" style="width:100%;height:{_FRAME_HEIGHT}px;border:0"></iframe>'
    )


class Result(dict[str, Any]):
    """What `--json` prints, as a dict. `record` is the same as a typed model, and `html` its page, if it has one."""

    def __init__(self, record: Record, template: str | None = None) -> None:
        super().__init__(record.as_json())
        self.record: Any = record
        self._template = template

    @property
    def html(self) -> str | None:
        return self._template and page(self._template, result=self.record)

    def _repr_html_(self) -> str | None:
        return (text := self.html) and framed(text)
