"""`set_up`, and the set-up cell where the package is not installed. `google.colab` is a stand-in."""

import os
import shutil
import subprocess
import sys
import sysconfig
import types
import venv
from pathlib import Path

import numpy as np
import pytest
from support.notebooks import PROJECT, set_up_cell

import asc_keras as asc
from asc_keras.workflows import notebook

COLAB = """
import os, pathlib, shutil, types

def _upload():
    path = pathlib.Path(os.environ["UPLOAD"])
    return {f"{path.stem} (1){path.suffix}": path.read_bytes()}

files = types.SimpleNamespace(upload=_upload)
drive = types.SimpleNamespace(mount=lambda place: shutil.copytree(os.environ["CLOUD"], f"{place}/MyDrive"))
"""


@pytest.fixture
def mounts(tmp_path, monkeypatch):
    """Pretend to be on Colab, and list the calls that mount Drive."""
    calls = []

    def mount(place):
        calls.append(place)
        Path(place, "MyDrive").mkdir(parents=True)

    monkeypatch.setattr(notebook, "_on_colab", lambda: True)
    monkeypatch.setattr(notebook, "DRIVE", tmp_path / "drive")
    monkeypatch.setitem(sys.modules, "google.colab.drive", types.SimpleNamespace(mount=mount))
    monkeypatch.chdir(tmp_path)
    return calls


def test_a_quick_try_stays_off_drive_and_prints_its_choices(mounts, tmp_path, capsys):
    work = asc.set_up()
    assert (work.folder, work.quick, mounts) == (tmp_path / "asc_keras_work" / "simulated", True, [])
    assert f"Device:  {asc.choose_device()}" in capsys.readouterr().out
    assert work.system("alexnet") == asc.quick_system("alexnet")


def test_real_work_is_kept_on_drive(mounts, tmp_path):
    drive = tmp_path / "drive" / "MyDrive"
    named = asc.set_up("tau2019", full_length=True)
    assert named.folder == drive / "asc_keras_work" / "tau2019"
    assert named.system("alexnet") == asc.get_system("alexnet")
    spellings = [asc.set_up(f"{start}MyDrive/a/takes") for start in (" ", "drive/", "/content/drive/")]
    assert {work.data for work in spellings} == {str(drive / "a" / "takes")}
    assert len({work.folder for work in [*spellings, asc.set_up("MyDrive/b/takes")]}) == 2
    assert len(mounts) == 1


def test_examples_come_from_the_data_if_it_has_audio(tiny_clips, tiny_store, tmp_path):
    park = tiny_clips[tiny_clips["scene_label"] == "park"].iloc[0]
    recordings = park["path"].removesuffix(park["filename"])
    waveform, _, label = asc.set_up(recordings, folder=tmp_path).example(1)
    np.testing.assert_array_equal(waveform, asc.load_audio(park["path"])[0])
    assert label == "park"
    work = asc.set_up(tiny_store.folder, folder=tmp_path)
    assert work.example(1)[2] == "bus (simulated)"
    assert work.features().folder == tiny_store.folder


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    """The project as a folder, a zip, a wheel and a git repository."""
    cloud = tmp_path_factory.mktemp("cloud")
    project = cloud / "project"
    for name in ("asc_keras", "data_manifests"):
        shutil.copytree(PROJECT / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(PROJECT / name, project)
    shutil.make_archive(cloud / "project", "zip", cloud, "project")
    repository = shutil.copytree(project, cloud / "repository")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "test"]):
        subprocess.run(["git", *command], cwd=repository, check=True, capture_output=True)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check"]
    subprocess.run([*build, "--outdir", cloud, repository], check=True, capture_output=True)
    return cloud


def run_cell(folder, cloud, *, field="", upload="", colab=True, whole=False):
    """Run the cell offline, in a Python that has the dependencies but not the package."""
    venv.create(folder / "python")
    libraries = folder / "libraries"
    libraries.mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "asc_keras" not in entry.name:
            (libraries / entry.name).symlink_to(entry)
    own = next(folder.glob("python/lib/*/site-packages"))
    (own / "libraries.pth").write_text(f"{libraries}\n")
    if colab:
        (own / "google").mkdir()
        (own / "google" / "colab.py").write_text(COLAB)
    (folder / "asc_keras").mkdir()  # a checkout beside the notebook must not pass for the package
    cell = set_up_cell().replace('INSTALL_FROM = ""', f"INSTALL_FROM = {field!r}")
    cell = cell.replace('"/content/drive', f'"{folder}/drive')
    cell = (
        cell if whole else cell.rpartition("work =")[0]
    ) + "\nprint(asc.__file__, len(asc.list_datasets()))"
    # pip reads this variable the wrong way round: 0 switches isolation off.
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    environment = os.environ | offline | {"CLOUD": str(cloud), "UPLOAD": str(upload), "PYTHONPATH": ""}
    command = [folder / "python" / "bin" / "python", "-c", cell]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True), own


@pytest.mark.slow
@pytest.mark.parametrize("way", ["uploaded wheel", "uploaded zip", "folder on Drive", "git URL"])
def test_the_cell_installs_the_package(way, cloud, tmp_path):
    options = {
        "uploaded wheel": {"upload": next(cloud.glob("*.whl")), "whole": True},
        "uploaded zip": {"upload": cloud / "project.zip"},
        "folder on Drive": {"field": "MyDrive/project"},
        "git URL": {"field": (cloud / "repository").as_uri()},
    }[way]
    result, packages = run_cell(tmp_path, cloud, **options)
    assert result.returncode == 0, result.stderr
    assert result.stdout.endswith(f"{packages / 'asc_keras' / '__init__.py'} {len(asc.list_datasets())}\n")
    assert ("Device:" in result.stdout) == ("whole" in options)


@pytest.mark.parametrize(("field", "message"), [("", "Say in INSTALL_FROM"), ("asc-keras", "does not exist")])
def test_the_cell_says_what_is_missing(field, message, tmp_path):
    result, _ = run_cell(tmp_path, "", field=field, colab=False)
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr
