"""The package as users get it: from a wheel and from a git URL, run outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.audio_files import python

import asc_keras as asc

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_quickstart_runs_from_an_installed_copy(tmp_path, origin):
    project, site = tmp_path / "project", tmp_path / "site"
    listed = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    for name in listed:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, project / name)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    if origin == "wheel":
        subprocess.run([*pip, "wheel", *offline, "--wheel-dir", tmp_path, project], check=True)
        wanted = next(tmp_path.glob("*.whl"))
    else:
        identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        for step in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
            subprocess.run(["git", *step], cwd=project, check=True, capture_output=True)
        wanted = f"git+{project.as_uri()}"
    subprocess.run([*pip, "install", *offline, "--target", site, wanted], check=True)
    shipped = {str(path.relative_to(site)).removeprefix("asc_keras/") for path in site.rglob("*")}
    assert {
        name.removeprefix("asc_keras/")
        for name in listed
        if name.startswith(("asc_keras/", "data_manifests/"))
    } <= shipped

    there = {"cwd": tmp_path, "PYTHONPATH": str(site)}
    assert python("-c", "import asc_keras; print(asc_keras.__file__)", **there).stdout.startswith(str(site))
    result = python(site / "bin" / "asc-keras", "quickstart", "--out", "first", **there)
    assert result.returncode == 0, result.stderr
    assert "Prediction: " in result.stdout and result.stdout.endswith("Report: first/report.html\n")
    assert (
        asc.Run(tmp_path / "first").metrics["accuracy"] > 0.7
    )  # chance is 0.1; the spectrum alone gives 0.5
