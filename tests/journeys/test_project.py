"""What keeps the project's own descriptions of itself true."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.lab.environment import CHECKOUT

PACKAGES = ("ironbrain", "outbox", "mcpserver")
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


def read(*patterns):
    return {path: path.read_text() for pattern in patterns for path in CHECKOUT.glob(pattern)}


def test_every_promise_has_the_test_that_the_docs_name():
    rows = re.findall(r"^\| (\d+) \|.*`(test_\w+)` \|$", (CHECKOUT / "docs/security.md").read_text(), re.MULTILINE)
    marked = {mark for source in read("tests/**/test_*.py").values() for mark in promises_in(source)}
    assert set(rows) - marked == set()
    assert {number for number, _ in marked} == {number for number, _ in rows}


def test_every_imported_library_is_declared():
    core = names(PROJECT["dependencies"])
    demo = core | names(PROJECT["optional-dependencies"]["demo"])
    providers = packages_distributions()
    undeclared = [
        f"{path.relative_to(CHECKOUT)}: {module}"
        for path, source in read(*(f"{package}/**/*.py" for package in PACKAGES)).items()
        for module in imported(source) - {*PACKAGES, *sys.stdlib_module_names}
        if not names(providers[module]) & (demo if path.is_relative_to(CHECKOUT / "outbox/demo") else core)
    ]
    assert undeclared == []


def test_every_declared_library_is_pinned_to_a_version_it_allows():
    pins = dict(re.findall(r"^(\S+)==(\S+)", (CHECKOUT / "requirements.txt").read_text(), re.MULTILINE))
    for requirement in map(Requirement, [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["demo"]]):
        assert pins[requirement.name] in requirement.specifier


def test_every_setting_is_documented():
    used = set(re.findall(r"IRONBRAIN_[A-Z_]+[A-Z]\b", (CHECKOUT / "ironbrain/settings.py").read_text()))
    assert {name for name in used if name not in (CHECKOUT / "docs/running.md").read_text()} == set()


def test_links_in_the_docs_lead_somewhere_and_the_readme_lists_every_page():
    links = {
        path: {(path.parent / link).resolve() for link in re.findall(r"\]\((?!\w+:)([^)#]+)", text)}
        for path, text in read("*.md", "docs/*.md").items()
    }
    assert [(path, target) for path in links for target in links[path] if not target.exists()] == []
    assert set(CHECKOUT.glob("docs/*.md")) - links[CHECKOUT / "README.md"] == set()


def promises_in(source):
    """(number, test) for each mark on a test or on its whole module."""
    statements = ast.parse(source).body
    for_all = [each.value for each in statements if ast.unparse(each).startswith("pytestmark = ")]
    for function in (each for each in statements if isinstance(each, ast.FunctionDef)):
        for mark in (*for_all, *function.decorator_list):
            if ast.unparse(mark).startswith("pytest.mark.promise("):
                yield from ((str(number.value), function.name) for number in mark.args)


def names(requirements):
    return {canonicalize_name(Requirement(requirement).name) for requirement in requirements}


def imported(source):
    nodes = list(ast.walk(ast.parse(source)))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {module.partition(".")[0] for module in modules}
