import ast
import re
from pathlib import Path

import asc_keras as asc

ROOT = Path(__file__).parents[1]
ORDER = (
    "audio data features systems pipeline models classical training inference evaluation reporting workflows"
)
LEVELS = {name: level for level, name in enumerate([*ORDER.split(), "demo", "cli", "__main__.py"], 1)}


def test_folders_import_only_from_those_above_them():
    upward = []
    for path in (ROOT / "asc_keras").rglob("*.py"):
        own = LEVELS.get(path.relative_to(ROOT / "asc_keras").parts[0], 0)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("asc_keras"):
                folders = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upward += [(path.name, folder) for folder in folders if LEVELS.get(folder, 0) > own]
    assert upward == [("system.py", "models")]  # a builder loads when it is called


def test_the_api_page_lists_every_public_name():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "api.md").read_text(encoding="utf-8")))
    assert set(asc.__all__) <= listed


def test_links_in_the_manual_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.+)", linked.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in {heading.lower().replace(" ", "-") for heading in headings}, (
                    f"{page.name}: {anchor}"
                )
