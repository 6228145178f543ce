"""The docs' examples run, their tables are current, and their links lead somewhere.

After its language, a fence may say `file=NAME` (save it), `exit=0,1` (each command's status) or
`skip` (it needs a download or a cluster).
"""

import re
import shlex

import pytest

from scripts.doc_tables import PAGES, filled
from tests.tables import sales

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
FENCE = re.compile(r"^```(\w+) ?(.*?)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_the_examples_run(page, cli, write):
    sales().to_csv("sales.csv", index=False)
    for language, flag, code in FENCE.findall(page.read_text("utf-8")):
        if flag.startswith("file="):
            write(flag.removeprefix("file="), code)
        elif language == "python":
            exec(code, {})
        elif language == "sh" and flag != "skip":
            lines = [shlex.split(line, comments=True) for line in code.splitlines()]
            commands = [words[1:] for words in lines if words[:1] == ["leakbench"]]
            expected = flag.removeprefix("exit=").split(",") if flag else ["0"] * len(commands)
            assert [str(cli(*words).status) for words in commands] == expected, code


@pages
def test_the_tables_equal_the_committed_results(page):
    text = page.read_text("utf-8")
    assert filled(text) == text, "run: python -m scripts.doc_tables"


@pages
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
