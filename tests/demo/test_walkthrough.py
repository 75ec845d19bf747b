import base64
import io
import re
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from support.audio_files import noise
from support.tones import RATE, tone_classifier, tones

import asc_keras as asc
from asc_keras.cli import main
from asc_keras.demo import material
from asc_keras.demo.material import Sound, open_models
from asc_keras.demo.media import sound_address
from asc_keras.demo.walkthrough import Walkthrough


@pytest.fixture(scope="module")
def walk(models, examples):
    return Walkthrough(models, examples)


def verdicts(html):
    return re.findall(r'class="verdict">(.*?)<', html)


def test_each_model_answers_as_predict_does(walk, models):
    sound = tones(("middle", 4), ("high", 2))
    html = walk.answer(Sound("mine", sound, RATE))
    assert verdicts(html) == ["middle", "b"]
    assert f"<span>middle</span><span>{models['plain'].predict(sound, RATE)['middle'][0]:.0%}" in html


def test_silence_is_named_and_never_sways_an_answer(walk):
    silent = Sound("nothing", tones(("silence", 3)), RATE)
    assert verdicts(walk.answer(silent)) == ["silence"] * 2 and "<td>silence</td>" in walk.details(silent)
    late = Sound("late", tones(("silence", 30), ("high", 2)), RATE)
    assert "<span>high</span><span>100%" in walk.answer(late)
    assert "The features from 0:30.0 to 0:32.0" in walk.details(late)


def test_the_weight_decides_which_sound_wins(walk):
    assert [verdicts(walk.mixture(0, 1, weight))[0] for weight in (0.9, 0.1)] == ["low", "high"]


def test_only_the_start_of_a_very_long_upload_is_heard(walk):
    waveform = np.zeros((1, 1000 * (60 * material.HEARD_MINUTES + 60)), np.float32)
    waveform[:, -9000:] = tones(("low", 9), rate=1000)
    assert verdicts(walk.answer(Sound("long", waveform, 1000)))[0] == "silence"
    assert "Only the first 30 minutes" in walk.details(Sound("long", waveform, 1000))


def played(waveform, rate):
    return asc.load_audio(io.BytesIO(base64.b64decode(sound_address(waveform, rate).partition(",")[2])))


def test_a_player_holds_the_sound_at_an_audible_level():
    waveform, rate = played(tones(("middle", 1)) / 50, RATE)
    assert np.abs(np.fft.rfft(waveform[0], rate)).argmax() == 1200 and 0.4 < waveform.max() < 0.6


def test_a_player_holds_the_whole_of_a_stereo_clip():
    waveform, rate = played(noise(10, channels=2, rate=48_000), 48_000)
    assert len(waveform) == 2 and waveform.shape[1] / rate == pytest.approx(10, abs=0.1)


def test_models_are_named_without_their_paths_and_the_default_is_the_quickstarts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(material, "load_classifier", lambda path: tone_classifier())
    paths = ["a/best", "b/best/model.h5", "cv/fold-2", "c/small.h5", tone_classifier()]
    assert list(open_models(paths)) == ["best", "best (2)", "cv/fold-2", "small.h5", "tones"]
    (tmp_path / "runs/quickstart").mkdir(parents=True)
    (tmp_path / "runs/quickstart/model.h5").touch()
    assert list(open_models(())) == ["quickstart"]


def test_the_static_command_keeps_a_page_that_is_not_its_own(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    result = CliRunner().invoke(main, ["demo", "--static", str(tmp_path)])
    assert result.exit_code == 1 and "is kept" in result.stderr
    assert (tmp_path / "index.html").read_text() == "mine"


def test_without_gradio_the_command_says_what_to_install():
    script = "import sys; sys.modules['gradio'] = None; from asc_keras.cli import main; main(['demo'])"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 1 and result.stderr.endswith('pip install ".[demo]"\n')
    assert "Traceback" not in result.stderr
