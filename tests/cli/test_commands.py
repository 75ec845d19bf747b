import errno
import json
from pathlib import Path

import h5py
import pytest
from click.testing import CliRunner
from support.audio_files import noise, python

import asc_keras as asc
from asc_keras.cli import main


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_import_and_help_load_nothing_heavy():
    code = "import sys, asc_keras.cli; print({'numpy', 'pandas', 'keras', 'tensorflow'} & set(sys.modules))"
    assert python("-c", code).stdout.strip() == "set()"


def test_every_public_name_exists():
    assert all(getattr(asc, name) is not None for name in asc.__all__)


def test_predict_goes_on_past_a_bad_file_and_keeps_its_streams_clean(tiny_run, tiny_clips, tmp_path):
    (tmp_path / "notes.wav").write_text("not audio")
    paths = tmp_path / "notes.wav", tiny_clips["path"][0]
    result = python("-m", "asc_keras", "predict", tiny_run.model_path, *paths, "--json")
    record = json.loads(result.stdout)
    assert (result.returncode, record["file"], record["label"]) == (1, paths[1], "bus")
    assert sum(record["probabilities"].values()) == pytest.approx(1)
    lines = [line for line in result.stderr.splitlines() if line.strip() and "Predicting" not in line]
    assert len(lines) == 1 and "notes.wav is not audio" in lines[0]


def test_features_train_and_evaluate(tiny_clips, tmp_path):
    folder, system = Path(tiny_clips["path"][0]).parents[2], ("--system", "svm-hmm")
    assert "30 clips of 3 classes" in run("features", folder, "--out", tmp_path / "store", *system).stdout
    trained = run("train", tmp_path / "store", "--out", tmp_path / "run", *system)
    assert trained.stdout.endswith(f"Report: {tmp_path / 'run' / 'report.html'}\n")
    scored = json.loads(run("evaluate", tmp_path / "run" / "model.h5", folder, "--json").stdout)
    assert scored["log_loss"] == pytest.approx(asc.Run(tmp_path / "run").metrics["log_loss"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train absent", "absent does not exist"),
        ("train empty", "empty"),
        ("train single", "two classes"),
        ("train single --system resnet", "no system named"),
        ("features junk --out store", "not audio"),
        ("predict absent.h5 single", "absent.h5 does not exist"),
        ("predict foreign.h5 single", "foreign.h5 was not saved by asc_keras"),
        ("predict junk/a/x.wav single", "x.wav is not an .h5 model"),
        ("evaluate empty single", "holds no model.h5"),
    ],
)
def test_mistakes_end_with_a_short_message(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("empty").mkdir()
    Path("junk/a").mkdir(parents=True)
    Path("junk/a/x.wav").write_text("not audio")
    asc.save_wav("single/park/0.wav", noise(), 16_000)
    h5py.File("foreign.h5", "w").close()
    result = run(*arguments.split())
    assert result.exit_code == 1 and cause in result.output and len(result.output.splitlines()) <= 2
    assert not Path("runs").exists()


@pytest.mark.parametrize("fault", [errno.ENOSPC, errno.EROFS, KeyboardInterrupt])
@pytest.mark.parametrize("stage", ["shard", "index", "run.json", "model", "predictions", "report", "metrics"])
def test_a_fault_at_any_write_is_named_and_the_same_command_then_finishes(
    tiny_clips, tmp_path, monkeypatch, stage, fault
):
    manifest, out, rename = tmp_path / "clips.csv", tmp_path / "run", Path.replace
    tiny_clips[:20:2].assign(filename=tiny_clips["path"]).drop(columns="path").to_csv(manifest, index=False)

    def failing(path, target):
        if Path(target).name.startswith(stage):
            raise KeyboardInterrupt if fault is KeyboardInterrupt else OSError(fault, "")
        return rename(path, target)

    monkeypatch.setattr("asc_keras.reporting.run_report.run_report", lambda **parts: "a report")
    command = "train", manifest, "--out", out, "--system", "gmm-baseline"
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing)
        result = run(*command)
    causes = {errno.ENOSPC: "No space left", errno.EROFS: "Read-only", KeyboardInterrupt: "Interrupted"}
    assert result.exit_code in (1, 130) and causes[fault] in result.output
    assert not [*out.rglob(f"{stage}*"), *out.rglob("*.partial"), *out.glob("metrics.json")]
    assert run(*command).exit_code == 0 and len(asc.Run(out).predictions) == 2
