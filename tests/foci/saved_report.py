"""Reading the report of a saved foci result."""


def read_methods_section(directory):
    """Return report.html from its methods section onwards, with whitespace collapsed."""
    html = (directory / "report.html").read_text(encoding="utf-8")
    return " ".join(html[html.index('<div id="methods">') :].split())
