import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asc_keras import limits
from asc_keras.data.balance import balance_entropy, class_counts
from asc_keras.data.clips import load_clips
from asc_keras.data.delivery import deliver
from asc_keras.data.folders import find_audio
from asc_keras.errors import InputError


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return folder


def manifest(folder, text, name="list.csv"):
    make(folder, "audio/a.wav", "audio/b.wav", "audio/c.npy")
    (folder / name).write_bytes(text.encode())
    return folder / name


def cells(clips, *columns):
    return clips[list(columns)].to_numpy().tolist()


def test_a_subfolder_is_a_class(tmp_path):
    real = ["007/a.WAV", "NA/day 1/deep/c.flac", "NA/z.m4a"]
    make(
        tmp_path,
        *real,
        "NA/._z.m4a",
        ".DS_Store",
        ".ipynb_checkpoints/x.wav",
        "__MACOSX/NA/z.wav",
        "NA/x.txt",
    )
    (tmp_path / "NA" / "loop").symlink_to(tmp_path)
    clips = load_clips(tmp_path)
    assert list(clips) == ["filename", "scene_label", "path", "identifier"]
    assert cells(clips, "scene_label", "identifier") == [["007", ""], ["NA", "NA/day 1"], ["NA", ""]]
    assert clips["filename"].tolist() == real
    assert find_audio(tmp_path) == [tmp_path / name for name in real] == list(map(Path, clips["path"]))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Test/bus/1.wav", "Train/train/2.wav"], {"split": ["test", "train"]}),
        (["data/test/bus/1.wav", "data/val/train/2.wav"], {"split": ["test", "validation"]}),
        (["bus/test/1.wav", "train/train/2.wav"], {"split": ["test", "train"]}),
        (["fold1/bus/1.wav", "fold2/train/2.wav"], {"fold": [1, 2]}),
        (["audio/bus/1.wav", "audio/train/2.wav"], {}),
        (["bus/1.wav", "loose.wav", "train/2.wav"], {}),
        (["bus/x/1.wav", "train/y/2.wav"], {"identifier": ["bus/x", "train/y"]}),
    ],
)
def test_folders_that_are_not_classes(tmp_path, names, expected):
    clips = load_clips(make(tmp_path, *names)).drop(columns=["filename", "path"])
    assert clips.to_dict("list") == {"scene_label": ["bus", "train"]} | expected


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["bus/notes.txt"], "holds no audio"),
        (["a.wav"], "have no classes"),
        (["train/a.wav", "test/b.wav"], "have no classes"),
        (["train/bus/a.wav", "test/bus/b.wav", "old/bus/c.wav"], "beside old"),
        (["meta.csv", "meta.xlsx"], "meta.csv, meta.xlsx"),
    ],
)
def test_unusable_folders(tmp_path, names, cause):
    with pytest.raises(InputError, match=f"{tmp_path}.*{cause}"):
        load_clips(make(tmp_path, *names))


def test_unusable_sources(tmp_path):
    with pytest.raises(InputError, match="tau2091 does not exist.*tau2019"):
        load_clips("tau2091")
    with pytest.raises(InputError, match="does not exist"):
        load_clips("")
    with pytest.raises(InputError, match="a.wav is not a source"):
        load_clips(make(tmp_path, "a.wav") / "a.wav")
    with pytest.raises(InputError, match="copy is only for a named"):
        load_clips(tmp_path, copy=tmp_path)


def test_group_by(tmp_path, messages):
    make(tmp_path, "bus/1-77-A.wav", "bus/1-77-B.wav", "park/here/odd.wav")
    assert load_clips(tmp_path, group_by=r"^\d-(\d+)")["identifier"].tolist() == ["77", "77", "park/here"]
    assert "odd.wav" in messages.text
    assert load_clips(tmp_path, group_by=r"^\w+/")["identifier"].tolist() == ["bus/", "bus/", "park/"]
    for pattern, cause in [("(", "not a regular expression"), ("xyz", "matches no file name")]:
        with pytest.raises(InputError, match=cause):
            load_clips(tmp_path, group_by=pattern)


@pytest.mark.parametrize(
    "text",
    [
        "filename,scene_label,identifier\naudio/a.wav,cafe/restaurant,007x\naudio/b.wav,NA,b\n",
        "\ufeff File ;CATEGORY;Recording ID\r\naudio\\a.wav;cafe/restaurant;007x\r\naudio\\b.wav;NA;b\r\n",
        "By,me,today,x\nlabel,notes,identifier,path\ncafe/restaurant,,007x,audio/a.wav\nNA,hm,b,audio/b.wav\n",
        "audio/a.wav\tcafe/restaurant\t007x\naudio/b.wav\tNA\tb\n",
        "file,label,group\naudio/a.wav,cafe/restaurant,007x\nfile,label,group\naudio/b.wav,NA,b\n",
    ],
)
def test_manifests_as_people_save_them(tmp_path, text):
    assert load_clips(manifest(tmp_path, text)).to_dict("list") == {
        "filename": ["audio/a.wav", "audio/b.wav"],
        "scene_label": ["cafe/restaurant", "NA"],
        "path": [str(tmp_path / "audio/a.wav"), str(tmp_path / "audio/b.wav")],
        "identifier": ["007x", "b"],
    }


def test_optional_columns_get_their_types(tmp_path):
    text = "filename;label;fold;split;device;start;end\naudio/a.wav;x;fold2;Val;01;0,5;１．５\n"
    clips = load_clips(
        manifest(tmp_path, text + "./audio/a.wav;y;2;test;;2;3\naudio/c.npy;y;1,0;train;b;;\n")
    )
    assert cells(clips, "fold", "split", "source_label") == [
        [2, "validation", "01"],
        [2, "test", ""],
        [1, "train", "b"],
    ]
    np.testing.assert_equal(cells(clips, "start", "end"), [[0.5, 1.5], [2, 3], [np.nan, np.nan]])
    assert clips["filename"].tolist() == ["audio/a.wav", "audio/a.wav", "audio/c.npy"]
    assert clips["fold"].dtype == np.int64
    pd.testing.assert_frame_equal(load_clips(clips), clips)


@pytest.mark.parametrize(
    ("name", "where"), [("a.wav", "."), ("AUDIO/A.WAV", "."), ("../audio/a.wav", "x"), ("a.wav", "meta")]
)
def test_files_are_found_in_the_usual_places(tmp_path, name, where):
    make(tmp_path, f"{where}/other")
    path = manifest(tmp_path, f"file,label\n{name},bus\n", f"{where}/list.csv")
    assert cells(load_clips(path), "filename", "path") == [[name, str(tmp_path / "audio/a.wav")]]


def test_small_faults_are_mended_and_named(tmp_path, messages):
    rows = [
        "audio/a.wav,city park",
        "audio/a.wav,city park",
        "audio/b.wav,City  Park.",
        "audio/c.npy,",
        "gone.wav,bus",
    ]
    clips = load_clips(manifest(tmp_path, "\n".join(["filename,label", *rows, ",tram"])))
    expected = [["audio/a.wav", "city park"], ["audio/b.wav", "city park"], ["gone.wav", "bus"]]
    assert cells(clips, "filename", "scene_label") == expected
    for words in ["earlier row: audio/a.wav", "'City  Park.' as 'city park'", "c.npy", "gone.wav", "tram"]:
        assert words in messages.text
    (group,) = deliver(clips, {})
    assert list(group) == ["audio/a.wav", "audio/b.wav"]
    with group["audio/b.wav"]() as file:
        assert file.read() == b"audio/b.wav"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("filename,label\n", "lists no clips"),
        ("filename,colour\naudio/a.wav,red", "no scene_label column.*colour"),
        ("filename,label\naudio/a.wav,", "no row has a scene_label"),
        ("filename,label,category\naudio/a.wav,1,x", "'label' and 'category'"),
        ("filename,label\nx.wav,bus", "expected at .*x.wav"),
        ("filename,label\naudio/a.wav,bus\n./audio/a.wav,park", "a.wav twice, with another scene_label"),
        ("file,label,split\naudio/a.wav,x,train\naudio/a.wav,x,test", "twice, with another split"),
        ("file,label,split\naudio/a.wav,x,dev", "split of audio/a.wav is 'dev'"),
        ("file,label,fold\naudio/a.wav,x,1.5", "fold of audio/a.wav is '1.5'"),
        ("file,label,start\naudio/a.wav,x,1:30", "start of audio/a.wav is '1:30'"),
        ("file,label,start,end\naudio/a.wav,x,5,2", "not after the start for audio/a.wav"),
        ("file;label;start;end\naudio/a.wav;x;0.5;1,200", "'1,200' is ambiguous"),
        ("file,label,offset\naudio/a.wav,x,5", "could be start or end"),
        ("audio/a.wav,bus,1\naudio/b.wav,bus,2", "no header"),
        ("bus,audio/a.wav\nbus,audio/b.wav", "no header"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"list.csv.*{cause}"):
        load_clips(manifest(tmp_path, text))


def test_the_class_limit(tmp_path):
    rows = "".join(f"{number}.wav,c{number}\n" for number in range(limits.CLASSES + 1))
    with pytest.raises(InputError, match="number of classes"):
        load_clips(manifest(tmp_path, rows))


def test_split_lists_beside_meta_csv(tmp_path):
    manifest(tmp_path, "filename\tscene_label\naudio/a.wav\tx\naudio/b.wav\tx\naudio/c.npy\tx\n", "meta.csv")
    (setup := tmp_path / "evaluation_setup").mkdir()
    (setup / "fold1_train.csv").write_text("filename\tscene_label\naudio/b.wav\tx\n")
    with pytest.raises(InputError, match="evaluation_setup/fold1_evaluate.csv is missing"):
        load_clips(tmp_path)
    (setup / "fold1_test.csv").write_text("filename\naudio/a.wav\n")
    assert load_clips(tmp_path)["split"].tolist() == ["test", "train", "unused"]


def test_a_users_frame(tmp_path, monkeypatch):
    monkeypatch.chdir(make(tmp_path, "a.wav", "b.wav", "other/a.wav"))
    frame = pd.DataFrame(
        {"Path": [Path("a.wav"), "b.wav"], "label": [1, 2], "group": [7, None]}, index=[5, 5]
    )
    before, clips = frame.copy(), load_clips(frame.assign(dataset="mine"))
    assert cells(clips, *clips) == [
        ["a.wav", "1", str(tmp_path / "a.wav"), "7"],
        ["b.wav", "2", str(tmp_path / "b.wav"), ""],
    ]
    pd.testing.assert_frame_equal(frame, before)
    monkeypatch.chdir(tmp_path / "other")
    pd.testing.assert_frame_equal(load_clips(clips), clips)
    with pytest.raises(InputError, match="different files share the filename a.wav"):
        load_clips(pd.concat([clips, load_clips(frame[:1])]))


LABELS = st.sampled_from(["NA", "007", "1.0", "a,b", "a;b", 'say "hi"', "é/è", "=x", "x\ty", "label"])


@given(st.lists(LABELS, min_size=3, max_size=3), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]))
def test_labels_survive_any_way_of_saving(tmp_path_factory, labels, delimiter, line_end):
    frame = pd.DataFrame({"filename": ["audio/a.wav", "audio/b.wav", "audio/c.npy"], "scene_label": labels})
    text = frame.to_csv(sep=delimiter, lineterminator=line_end, index=False)
    clips = load_clips(manifest(tmp_path_factory.getbasetemp() / "saved", text))
    assert clips["scene_label"].tolist() == labels
    pd.testing.assert_frame_equal(load_clips(clips), clips)


def test_balance():
    clips = pd.DataFrame({"scene_label": list("baac"), "split": ["train", "train", "test", "train"]})
    counts = class_counts(clips.set_axis([0, 0, 1, 2]))
    assert list(counts.index) == ["a", "b", "c"]
    assert counts.to_dict("list") == {"clips": [2, 1, 1], "train": [1, 1, 1], "test": [1, 0, 0]}
    assert balance_entropy(counts) == pytest.approx(1.5 * math.log(2))
    assert balance_entropy(counts["train"]) == pytest.approx(math.log(3))
    assert balance_entropy(counts["test"]) == 0


def test_real_folders(real_data):
    listed = load_clips(real_data / "esc10").set_index("path").sort_index()
    walked = load_clips(real_data / "esc10/audio", group_by=r"^\d-(\d+)").set_index("path").sort_index()
    assert cells(listed, "scene_label", "identifier") == cells(walked, "scene_label", "identifier")
    assert class_counts(listed)["clips"].tolist() == [40] * 10
    assert load_clips(real_data / "tut2017-600")["identifier"].nunique() == 229
