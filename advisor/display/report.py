"""`report.html`: one file that opens offline and holds no patient's row."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from advisor.display import advice
from advisor.display.listings import family_lines
from advisor.plugin import Json


def report_html(result: Json) -> str:
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    return pages.get_template("report.html").render(result=result, advice=advice, family_lines=family_lines)
