import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from support.audio_files import encode

import asc_keras as asc
from asc_keras.audio.waveforms import convert
from asc_keras.inference.batching import groups
from asc_keras.inference.windows import Pool, sliding_windows


@pytest.fixture(scope="module")
def classifier(tiny_run):
    return asc.load_classifier(tiny_run.model_path)


@given(st.integers(1, 200), st.integers(1, 40), st.integers(1, 40), st.lists(st.integers(0, 200), max_size=4))
def test_windows_do_not_depend_on_how_the_stack_arrives(frames, window, hop, cuts):
    hop, stack = min(hop, window), np.arange(frames).reshape(1, -1, 1)
    starts = list(range(0, frames - window + 1, hop)) or [0]
    if frames - window - starts[-1] >= window / 10:
        starts.append(frames - window)
    found = [
        (start, one.ravel().tolist())
        for start, one in sliding_windows(np.split(stack, sorted(cuts), axis=1), window, hop)
    ]
    assert found == [(start, [n % frames for n in range(start, start + window)]) for start in starts]


def test_pooling_rules():
    batches = [np.array([[0.5, 0.5]]), np.array([[0.1, 0.9]])]
    for rule, expected in (("mean", [0.3, 0.7]), ("log-mean", [0.25, 0.75])):
        pool = Pool(rule)
        for batch in batches:
            pool.add(batch)
        np.testing.assert_allclose(pool.result(), expected)


def test_predict_agrees_with_the_runs_own_scoring(classifier, tiny_run, tiny_clips):
    paths = tiny_clips.set_index("filename")["path"][tiny_run.predictions["filename"]]
    found = classifier.predict(paths)
    np.testing.assert_allclose(found[classifier.classes], tiny_run.predictions[classifier.classes], atol=0.01)
    assert found["label"].tolist() == tiny_run.predictions["predicted"].tolist()


def test_the_same_sound_gets_the_same_label_in_any_format(classifier, tiny_clips, tmp_path):
    waveform, rate = asc.load_audio(tiny_clips["path"][12])
    faster = convert(waveform, rate, to_rate=48_000)
    encode(tmp_path / "a.WAV", faster, 48_000, "pcm_s24le")
    encode(tmp_path / "b.m4a", faster, 48_000, "aac")
    encode(tmp_path / "c.flac", waveform, rate, "flac")
    found, direct = classifier.predict(tmp_path), classifier.predict(waveform, rate)
    assert found["label"].tolist() == [direct["label"][0]] * 3 == ["park"] * 3
    np.testing.assert_allclose(found[classifier.classes][2:], direct[classifier.classes], atol=1e-4)


def test_a_quiet_clip_scores_the_same_beside_a_loud_one(classifier, tiny_store):
    window = tiny_store.stack(0)[None, :, : classifier.card.window].astype(np.float32)
    together = classifier.engine(np.concatenate([window - 5, window + 10]))
    np.testing.assert_allclose(together[:1], classifier.engine(window - 5), atol=1e-5)


@pytest.mark.parametrize("waveform", [np.zeros(16_000), np.ones(1), np.full((5, 100), 0.1)])
def test_silent_and_tiny_clips_give_probabilities(classifier, waveform):
    assert classifier.predict(waveform, 44_100)[classifier.classes].sum(axis=1)[0] == pytest.approx(1)


def test_an_unreadable_file_keeps_its_row(classifier, tiny_clips, tmp_path, messages):
    found = classifier.predict([tmp_path / "absent.wav", tiny_clips["path"][0]])
    assert found["label"].isna().tolist() == [True, False] and "absent.wav" in messages.text
    with pytest.raises(asc.InputError, match="absent.wav"):
        classifier.predict(tmp_path / "absent.wav")
    with pytest.raises(asc.InputError, match="sample rate"):
        classifier.predict(np.zeros(100))


def test_recordings_that_share_batches_get_the_answers_that_they_get_alone(classifier, tmp_path, monkeypatch):
    monkeypatch.setattr("asc_keras.inference.classifier.groups", lambda sizes: [slice(0, 4), slice(4, 6)])
    files = [tmp_path / f"{number}.wav" for number in range(6)]
    for file, scene, seconds in zip(files, ["bus", "park"] * 3, (1, 70, 0.1, 2, 5, 2), strict=True):
        asc.save_wav(file, asc.simulate_scene(scene, seconds=seconds, sample_rate=16_000), 16_000)
    soundfile.write(files[2], np.append(np.full(2_000_000, 0.1), np.nan), 16_000, "FLOAT")  # fails late
    found = list(classifier.predict_files(files))
    assert found.pop(2).probabilities is None
    for one in found:
        np.testing.assert_allclose(
            one.probabilities, classifier.pool(classifier.stack_parts(one.file)), atol=1e-5
        )


def test_a_stored_clip_that_cannot_be_read_stops_the_scoring(classifier):
    class Unreadable:
        def stack(self, row):
            raise asc.InputError("The shard is damaged.")

    with pytest.raises(asc.InputError, match="damaged"):
        classifier.predict_store(Unreadable(), [0, 1])


def test_many_short_recordings_share_jobs_and_long_ones_do_not(monkeypatch):
    monkeypatch.setattr("asc_keras.inference.batching.cores", lambda: 2)

    def lengths(sizes):
        return [len(sizes[group]) for group in groups(sizes)]

    assert lengths([100] * 3) == [1] * 3 and lengths([]) == []
    assert lengths([100] * 20 + [10**9] * 2 + [100] * 330) == [16, 4, 1, 1, *[16] * 20, 10]


def test_a_heavy_network_in_lower_precision_stays_close_to_float32(tiny_store, tmp_path, monkeypatch):
    from asc_keras.backend import keras

    monkeypatch.setenv("ASC_KERAS_PRECISION", "mixed_bfloat16")
    keras.utils.set_random_seed(0)
    model = asc.models.resnet((128, 16, 2), num_classes=3)
    windows = np.random.default_rng(0).normal(size=(2, 128, 16, 2)).astype(np.float32)
    for _ in range(10):
        model(windows, training=True)  # gives the batch norms real statistics
    path = asc.save_classifier(model, tmp_path / "resnet.h5", store=tiny_store)
    lower, exact = (asc.load_classifier(path, exact=exact).engine(windows) for exact in (False, True))
    np.testing.assert_allclose(exact, model(windows), atol=1e-5)
    assert 0 < np.abs(lower - exact).max() < 0.02
