import re
import shlex
from pathlib import Path

import pytest

from bayespot.cli import main

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("analysis", ["regions", "foci"])
def test_walkthrough_runs_as_written(analysis, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = (ROOT / "docs" / f"{analysis}-walkthrough.md").read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, namespace)
        else:
            assert main(shlex.split(code)[1:]) == 0
    assert namespace["result"].count == {"regions": 2, "foci": 4}[analysis]


def test_every_link_resolves():
    def list_anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(
            r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in list_anchors(target)), page.name
