"""Rendering of self-contained HTML pages. Templates autoescape every variable."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from bayespot.formatting import format_count
from bayespot.report.text import format_number

_INTERVAL_QUANTILES = (0.025, 0.975)


def write_html(path: Path, template_name: str, **context: Any) -> None:
    """Render templates/`template_name`.html with `context`, and write it to `path`."""
    page = _get_environment().get_template(f"{template_name}.html").render(context)
    path.write_text(page, encoding="utf-8", errors="backslashreplace")


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"default": _to_builtin, "separators": (",", ":")}
    environment.filters |= {
        "compute_count_interval": _compute_count_interval,
        "compute_sha256": _compute_sha256,
        "format_count": format_count,
        "format_number": format_number,
        "format_probability": _format_probability,
        "format_setting": _format_setting,
        "png_data_url": _to_png_data_url,
    }
    environment.globals["read_asset"] = _read_asset
    return environment


def _read_asset(filename: str) -> str:
    return (files(__package__) / "templates" / filename).read_text(encoding="utf-8")


def _to_builtin(value: np.ndarray | np.generic) -> Any:
    return value.tolist()


def _to_png_data_url(path: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"


def _compute_sha256(text: str) -> str:
    """Return the digest in base64, as a Content-Security-Policy hash source requires."""
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _compute_count_interval(count_probabilities: np.ndarray) -> list[int]:
    """Return the equal-tailed 95% credible interval of the count."""
    return np.searchsorted(np.cumsum(count_probabilities), _INTERVAL_QUANTILES).tolist()


def _format_probability(probability: float) -> str:
    """Return a percentage. It is never 100%, which a finite sample cannot establish."""
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def _format_setting(value: Any) -> str:
    match value:
        case dict() if value:
            return "; ".join(f"{key} = {_format_setting(item)}" for key, item in value.items())
        case list():
            return ", ".join(map(_format_setting, value))
        case float():
            return f"{value:g}"
        case bool():
            return "yes" if value else "no"
    return "none" if value in (None, {}) else str(value)
