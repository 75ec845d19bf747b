import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from asc_keras import InputError, load_clips, simulate_scene, split_clips
from asc_keras.data.splits import folds_of


def table(labels, **columns):
    return pd.DataFrame(
        {"filename": [f"{n}.wav" for n in range(len(labels))], "scene_label": list(labels), **columns}
    )


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 14)), min_size=12, max_size=60))
def test_made_folds_keep_recordings_whole_and_test_each_clip_at_most_once(rows):
    clips = table([label for label, _ in rows], identifier=[f"{label}{place}" for label, place in rows])
    places = clips.groupby("scene_label")["identifier"].nunique()
    assume(len(places) > 1 and places.max() > 1)
    tested = []
    for fold in folds_of(clips):
        split = split_clips(clips, fold=fold)
        assert set(clips["identifier"][split.train]).isdisjoint(clips["identifier"][split.test])
        assert set(clips["scene_label"][split.train]) == set(places.index)
        assert len(split.train) + len(split.test) == len(clips)
        tested += split.test.tolist()
    assert sorted(tested) == np.flatnonzero(clips["scene_label"].map(places) > 1).tolist()


def test_made_split_is_stratified_and_says_that_groups_are_unknown():
    clips = table("a" * 50 + "b" * 10)
    split = split_clips(clips)
    assert clips["scene_label"][split.test].value_counts().to_dict() == {"a": 10, "b": 2}
    assert any("not known" in note for note in split.notes)


@pytest.mark.parametrize("column", ["identifier", "filename", "digest"])
def test_a_given_split_that_leaks_loses_the_training_clip(column):
    clips = table("ababab", fold=[1, 1, 2, 2, 2, 2]).assign(**{column: list("xyxuvw")})
    split = split_clips(clips)
    assert (split.test.tolist(), split.train.tolist(), split.left_out.tolist()) == ([0, 1], [3, 4, 5], [2])
    assert split_clips(clips, keep_split=True).train.tolist() == [2, 3, 4, 5]


def test_unused_clips_are_never_trained_on():
    clips = table("ababab", split=["train", "train", "test", "validation", "unused", "unused"])
    split = split_clips(clips)
    assert (split.train.tolist(), split.validation.tolist(), split.test.tolist()) == ([0, 1], [3], [2])


def test_classes_on_one_side_only_are_noted():
    notes = split_clips(table("abac", split=["train", "train", "test", "test"])).notes
    assert {"Tested but never trained on: c.", "Never tested: b."} <= set(notes)


@pytest.mark.parametrize(
    ("clips", "fold", "cause"),
    [
        (table("aaa"), None, "two classes"),
        (table("ab"), None, "only one recording"),
        (table("abab", fold=[1, 1, 2, 2]), 7, "folds are 1, 2"),
    ],
)
def test_refusals(clips, fold, cause):
    with pytest.raises(InputError, match=cause):
        split_clips(clips, fold=fold)


def test_group_by_keeps_the_takes_of_esc10_together(real_data):
    clips = load_clips(real_data / "esc10" / "audio", group_by=r"-(\d+)-")
    split, sources = split_clips(clips), clips["filename"].str.split("-").str[1]
    assert len(split.test) == pytest.approx(80, abs=10)
    assert set(sources[split.train]).isdisjoint(sources[split.test])


def test_simulated_scenes_follow_their_seed():
    clip = simulate_scene("tram", seconds=1, seed=3)
    assert clip.shape == (2, 16_000)
    np.testing.assert_array_equal(clip, simulate_scene("tram", seconds=1, seed=3))
    assert abs(np.corrcoef(clip[0], simulate_scene("tram", seconds=1, seed=4)[0])[0, 1]) < 0.5
