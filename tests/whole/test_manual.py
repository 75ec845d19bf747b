"""The examples of the README and the docs. Blocks fenced `py` need real data, and only compile."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from asc_keras.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def commands(page):
    lines = [part for block in blocks(page, "sh") for part in re.split(r"\n|&&", block)]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.strip().startswith("asc-keras ")]


@pytest.fixture
def readers_folder(tiny_clips, tiny_run, tmp_path, monkeypatch):
    shutil.copytree(Path(tiny_clips["path"][0]).parents[2], tmp_path / "recordings")
    shutil.copytree(tiny_run.folder, tmp_path / "runs" / "first")
    shutil.copy(tiny_clips["path"][0], tmp_path / "street.wav")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_real_options_and_code_compiles(page):
    for name, *arguments in commands(page):
        assert main.commands[name].make_context(name, arguments).params
    assert all(compile(block, page.name, "exec") for block in blocks(page, "py"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, readers_folder):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assert "asc" in names


@pytest.mark.slow
def test_the_readmes_commands_run(readers_folder):
    # The quickstart runs from an installed copy in test_install.py.
    results = [
        CliRunner().invoke(main, command) for command in commands(PAGES[0]) if command != ["quickstart"]
    ]
    assert results and [result.exit_code for result in results] == [0] * len(results)
    assert results[-1].stdout.startswith("street.wav\tbus")
