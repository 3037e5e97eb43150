"""For each page of the docs, writes the files that it shows and runs its `python` and `sh` examples."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from jaxwalk.cli.main import main

pytestmark = pytest.mark.usefixtures("unrendered_figures")

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def parse_examples(page):
    """Return the language, the path in the title and the text of each code block that is executed or written."""
    blocks = re.findall(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [(language, file, text) for language, file, text in blocks if file or language in ("python", "sh")]


def apply_one_line_diff(path, diff):
    old, new = (line[1:] for line in diff.splitlines())
    assert path.read_text("utf-8").count(old) == 1
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if parse_examples(page)], ids=lambda page: page.name)
def test_doc_examples_execute_without_error(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    changes_the_package = any(language == "diff" for language, _, _ in parse_examples(page))
    for directory in ("jaxwalk", "conf") if changes_the_package else ():
        shutil.copytree(ROOT / directory, directory)
    namespace = {}
    for language, file, text in parse_examples(page):
        if language == "diff":
            apply_one_line_diff(Path(file), text)
        elif file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(text, "utf-8")
        elif language == "python":
            exec(text, namespace)
        elif not changes_the_package:
            for line in text.splitlines():
                main(shlex.split(line)[1:])
        else:
            # A new process imports the edited copy of the package.
            argument_lists = [shlex.split(line)[1:] for line in text.splitlines()]
            code = f"from jaxwalk.cli.main import main\nfor arguments in {argument_lists!r}: main(arguments)"
            process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
            assert process.returncode == 0, process.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
