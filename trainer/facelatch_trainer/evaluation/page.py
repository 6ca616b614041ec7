"""A report as one HTML file that needs nothing else."""

import base64
import io
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from facelatch.arrays import Array

_TEMPLATES = Environment(
    loader=PackageLoader("facelatch_trainer"), autoescape=True, undefined=StrictUndefined
)


def write_page(path: Path, template: str, **values: object) -> None:
    path.write_text(_TEMPLATES.get_template(template).render(values), "utf-8", "replace")


def new_chart(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure((5.2, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes


def chart_url(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return _data_url("image/svg+xml", file)


def picture_url(grey: Array) -> str:
    """From levels between 0 and 1."""
    file = io.BytesIO()
    Image.fromarray((255 * grey.clip(0, 1)).astype("uint8")).save(file, "PNG")
    return _data_url("image/png", file)


def _data_url(kind: str, file: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
