"""The tree is the one that docs/architecture.md describes, and its names are unambiguous."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "stream_nb"
PAGE = (ROOT / "docs/architecture.md").read_text()
OTHER_CLIENTS = {"librdkafka", "kafka_python", "sqlite"}
"""Their modules and classes implement the port, under the port's names."""
MODULES = [path for path in PACKAGE.rglob("*.py") if not path.name.startswith("__")]


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_no_two_modules_or_classes_share_a_name_unless_they_implement_the_port():
    modules = [path for path in MODULES if path.parent.name not in OTHER_CLIENTS]
    classes = [name for it in modules for name in re.findall(r"^class (\w+)", it.read_text(), re.M)]
    assert repeated(path.name for path in modules) == []
    assert repeated(classes) == []


def test_the_page_names_every_folder():
    folders = {path.parent.name for path in MODULES} - {PACKAGE.name}
    assert [name for name in folders if f"{name}/" not in PAGE] == []


def test_every_file_that_the_page_names_exists():
    paths = [path.as_posix() for path in MODULES]
    named = re.findall(r"`([\w/]+\.py)`", PAGE)
    assert len(named) > 20
    assert [it for it in named if not any(path.endswith(f"/{it}") for path in paths)] == []
