import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = ("cli", "controllers", "core", "perception", "results", "scenarios", "sim")
BUILD = "from setuptools.build_meta import build_wheel; build_wheel('..')"


def test_the_wheel_holds_every_file_and_runs_from_an_empty_folder(desk, tmp_path, monkeypatch):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    needed = {file.relative_to(source) for file in source.rglob("*.*")}
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    subprocess.run([sys.executable, "-c", BUILD], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert [file for file in needed if not (site / "landbench" / file).exists()] == []

    monkeypatch.setenv("PYTHONPATH", str(site), prepend=":")
    where = "import sys, landbench.scenarios.sweep as s; print(s.__file__, file=sys.stderr)\n"
    process = desk.start("run", before=where)
    assert process.stderr.read().startswith(str(site))
    assert process.wait() == 0
    assert len(list(desk.folder.glob("runs/*/report.html"))) == 1
