"""Filling the pages' templates. All that goes in is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs


def render(template: str, **values: Any) -> str:
    loader = PackageLoader("benchmark_binarsity.report", "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return environment.get_template(template).render(plotly=get_plotlyjs(), **values)
