"""Perception and control cannot see truth, because they cannot import it."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = ("cli", "controllers", "core", "perception", "results", "scenarios", "sim")


def imports(path):
    """Each module that a file imports from this package, as parts of its name."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            modules = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            here = ("landbench", *path.relative_to(ROOT).parts)
            base = [*(here[: -node.level] if node.level else ()), *(node.module or "").split(".")]
            modules = [[*filter(None, base), alias.name] for alias in node.names]
        else:
            continue
        yield from (tuple(parts[1:]) for parts in modules if parts[0] == "landbench")


def imports_of(folder):
    return {(path.name, found) for path in (ROOT / folder).rglob("*.py") for found in imports(path)}


@pytest.mark.parametrize("folder", ["core", "sim", "perception", "controllers", "results"])
def test_a_folder_imports_only_core(folder):
    found = imports_of(folder)
    assert any(module[0] == "core" for _, module in found)
    assert not [entry for entry in found if entry[1][0] not in ("core", folder)]


@pytest.mark.parametrize("folder", ["perception", "controllers"])
def test_the_aircraft_does_not_import_the_types_of_truth(folder):
    assert not [entry for entry in imports_of(folder) if entry[1][:2] == ("core", "truth")]


def test_the_check_sees_imports_across_folders():
    assert {module[0] for _, module in imports_of("scenarios")} >= set(FOLDERS) - {"cli"}
