import json
import random
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from support.file_server import join_downloads
from support.published import publish, small_tau

from asc_keras import limits
from asc_keras.data.clips import load_clips
from asc_keras.data.datasets import collection_of, dataset_names, get_dataset, list_datasets
from asc_keras.data.delivery import deliver, known_format
from asc_keras.errors import AudioError, DownloadError, InputError

ROOT = "TAU-urban-acoustic-scenes-2019-development"
META, FIRST, SECOND, THIRD = (f"{ROOT}.{kind}.zip" for kind in ("meta", "audio.1", "audio.2", "audio.3"))


@pytest.fixture
def audio(server, tmp_path):
    lists, names = small_tau()
    audio = {name: random.Random(name).randbytes(100_000) for name in names}
    publish(server, tmp_path / "datasets", "tau2019", lists, audio)
    return audio


def read_all(groups):
    with ThreadPoolExecutor(4) as pool:
        contents = {}
        for group in groups:
            contents |= zip(group, pool.map(read, group.values()), strict=True)
    return contents


def read(opener):
    with opener() as file:
        assert file.seekable()
        return file.read()


def on_disk(tmp_path):
    return sorted(path.name[9:] for path in (tmp_path / "cache" / "archives").glob("*.zip"))


def own_archives(server, folder):
    folder.mkdir()
    for name, content in server.files.items():
        (folder / name).write_bytes(content)
    return folder


def test_the_catalogue():
    table = list_datasets()
    tau = ["tau2019", "tau2019-thesis", "tau2020-mobile", "tau2022-mobile"]
    assert dataset_names() == list(table.index) == ["esc10", "esc50", *tau, "tut2017", "tut2017-evaluation"]
    assert table["classes"].tolist() == [10, 50, 10, 10, 10, 10, 15, 15]
    assert collection_of("tau2019") == collection_of("tau2019-thesis") != collection_of("tau2020-mobile")
    assert table.loc["tau2019", "gigabytes"] == 35.6
    url = f"https://zenodo.org/records/2589280/files/{FIRST}?download=1"
    assert get_dataset("tau2019-thesis").development.holding("audio")[0].url == url


def test_checksums_are_the_published_ones(real_data):
    records = [json.loads(path.read_text()) for path in (real_data / "archives").glob("*.json")]
    files = {record["dataset"]: record["files"] for record in records}
    for name in dataset_names()[2:]:
        for part in get_dataset(name).parts:
            wanted = [
                file for file in files[part.root] if ".audio." in file["name"] or ".meta." in file["name"]
            ]
            assert {a.name: a.md5 for a in part.archives} == {file["name"]: file["md5"] for file in wanted}


@pytest.mark.parametrize(
    ("name", "base", "splits"),
    [
        ("tau2019", "tau2019", {"train": 9185, "test": 4185, "unused": 1030}),
        ("tau2019-thesis", "tau2019", {"train": 9185, "test": 5215}),
        ("tau2020-mobile", "tau2020-mobile", {"train": 13962, "test": 2968, "unused": 6105}),
    ],
)
def test_the_official_splits(server, tmp_path, real_data, name, base, splits):
    folder = real_data / base
    lists = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.csv")}
    audio = {name: name.encode() for name in pd.read_csv(folder / "meta.csv", sep="\t")["filename"]}
    expected = get_dataset(name)
    publish(server, tmp_path / "datasets", base, lists, audio, archives=21)
    clips = load_clips(name)
    assert clips["split"].value_counts().to_dict() == splits
    assert (len(clips), sorted(set(clips["scene_label"]))) == (expected.clips, expected.classes)
    assert {name: read(opener) for group in deliver(clips, {}) for name, opener in group.items()} == audio


def test_terms_are_shown_before_the_first_request(server, audio, messages):
    server.faults[META] = [404]
    with pytest.raises(DownloadError):
        load_clips("tau2019")
    assert "non-commercial" in messages.text and "GB in all" in messages.text


def test_loading_fetches_only_the_lists_and_only_once(server, audio):
    clips = load_clips("tau2019")
    thesis = load_clips("tau2019-thesis")
    assert server.asked() == [META]
    assert clips["split"].tolist() == ["train"] * 6 + ["test"] * 4 + ["unused"] * 2
    assert thesis["split"].tolist() == ["train"] * 6 + ["test"] * 6
    assert clips["filename"].tolist() == thesis["filename"].tolist() == list(audio)
    assert set(clips["path"]) == {""}
    assert known_format(clips) == (48000, 2, 10.0)
    assert known_format(clips.drop(columns="dataset")) is None
    pd.testing.assert_frame_equal(load_clips(clips[4:]), clips[4:].reset_index(drop=True))


def test_archives_come_one_ahead_and_are_dropped(server, audio, tmp_path):
    listings, contents, held = {}, {}, []
    for group in deliver(load_clips("tau2019"), listings):
        assert list(group) == list(listings.values())[-1]
        join_downloads()
        held.append(on_disk(tmp_path))
        contents |= read_all([group])
    assert contents == audio
    assert held == [[FIRST, SECOND], [SECOND, THIRD], [THIRD]]
    assert on_disk(tmp_path) == []


def test_listings_spare_archives_and_the_order_is_kept(server, audio):
    clips, listings = load_clips("tau2019"), {}
    order = list(read_all(deliver(clips, listings)))
    server.requests.clear()
    rest = clips[clips["filename"].isin(order[5:8])][::-1]
    assert list(read_all(deliver(rest, listings))) == order[5:8]
    assert server.asked() == [SECOND]
    unknown = clips[:1].assign(filename="audio/nowhere.wav")
    assert list(deliver(unknown, listings)) == []
    assert server.asked() == [SECOND]


def test_nothing_is_fetched_past_the_last_wanted_file(server, audio):
    assert len(read_all(deliver(load_clips("tau2019")[:3], {}))) == 3
    assert server.asked() == [META, FIRST]


def test_closing_stops_the_download_and_keeps_what_arrived(server, audio, tmp_path):
    clips, server.faults[SECOND] = load_clips("tau2019"), ["stall"]
    groups = deliver(clips, {})
    next(groups)
    assert server.stalled.wait(20)
    groups.close()
    server.released.set()
    join_downloads()
    assert on_disk(tmp_path) == [FIRST]
    assert read_all(deliver(clips, {})) == audio
    assert server.asked() == [META, FIRST, SECOND, SECOND, THIRD]


def test_a_failure_ahead_waits_until_its_archive_is_due(server, audio):
    server.faults[SECOND] = [404]
    groups = deliver(load_clips("tau2019"), {})
    assert len(read_all([next(groups)])) == 4
    with pytest.raises(DownloadError, match=SECOND):
        next(groups)


def test_own_archives_are_used_and_kept(server, audio, tmp_path):
    folder = own_archives(server, tmp_path / "mine")
    (folder / SECOND).unlink()
    clips = load_clips(folder)
    pd.testing.assert_frame_equal(clips, load_clips("tau2019", copy=folder))
    assert read_all(deliver(load_clips(clips), {})) == audio
    assert server.asked() == [SECOND]
    assert {path.name for path in folder.iterdir()} == {META, FIRST, THIRD}


@pytest.mark.parametrize("inner", ["", ROOT])
def test_an_unpacked_copy_needs_no_download(server, audio, tmp_path, inner):
    for path in own_archives(server, tmp_path / "zips").iterdir():
        with zipfile.ZipFile(path) as archive:
            archive.extractall(tmp_path / "mine")
    clips = load_clips("tau2019-thesis", copy=tmp_path / "mine" / inner)
    assert clips["path"].tolist() == [str(tmp_path / "mine" / ROOT / name) for name in audio]
    assert read_all(deliver(clips, {})) == audio
    assert server.requests == []


def test_a_wrong_copy_is_refused(server, audio, tmp_path):
    with pytest.raises(InputError, match="holds no copy of tau2019"):
        load_clips("tau2019", copy=tmp_path)
    (tmp_path / "meta.csv").write_text("filename,scene_label\na.wav,bus\n")
    with pytest.raises(InputError, match="lists 1 clips, where tau2019 has 12"):
        load_clips("tau2019", copy=tmp_path)


def test_damaged_and_oversized_own_archives_are_named(server, audio, tmp_path, monkeypatch):
    folder = own_archives(server, tmp_path / "mine")
    clips, whole = load_clips(folder), server.files[FIRST]
    (folder / FIRST).write_bytes(whole[:5000] + b"spoiled" + whole[5007:])
    with pytest.raises(AudioError, match=f"{next(iter(audio))} is damaged in .*{FIRST}"):
        read_all(deliver(clips, {}))
    (folder / FIRST).write_bytes(whole[:5000])
    with pytest.raises(InputError, match=f"{FIRST} is not a whole zip"):
        read_all(deliver(clips, {}))
    monkeypatch.setattr(limits, "UNPACKED_ARCHIVE_BYTES", 1000)
    (folder / FIRST).write_bytes(whole)
    with pytest.raises(InputError, match="unpacked size"):
        read_all(deliver(clips, {}))


def test_member_names_cannot_leave_the_cache(server, tmp_path):
    lists, names = small_tau()
    lists["evaluation_setup/../../../../escaped.csv"] = "x"
    publish(server, tmp_path / "datasets", "tau2019", lists, dict.fromkeys(names, b""))
    assert len(load_clips("tau2019")) == 12
    assert not list(tmp_path.rglob("escaped.csv"))


def test_tut_has_four_folds_and_an_evaluation_set(server, tmp_path):
    rows = [f"audio/b0{number}_0_10.wav\tcafe/restaurant\tb0{number}\n" for number in range(5)]
    lists = {"meta.txt": "".join(rows)}
    for fold, tested in {1: [0], 2: [0, 1], 3: [2], 4: [3]}.items():
        lists[f"evaluation_setup/fold{fold}_evaluate.txt"] = "".join(rows[number] for number in tested)
    audio = {row.split()[0]: row.encode() for row in rows}
    publish(server, tmp_path / "datasets", "tut2017", lists, audio)
    lists, held_out = {"evaluation_setup/evaluate.txt": "audio/1.wav\tbus\n"}, {"audio/1.wav": b"1"}
    publish(server, tmp_path / "datasets", "tut2017-evaluation", lists, held_out, part="evaluation")
    assert load_clips("tut2017")["fold"].tolist() == [1, 2, 3, 4, -1]
    clips = load_clips("tut2017-evaluation")
    assert "fold" not in clips and clips["split"].tolist() == ["train"] * 5 + ["test"]
    assert clips["identifier"].tolist() == ["b00", "b01", "b02", "b03", "b04", ""]
    assert read_all(deliver(clips, {})) == audio | held_out


def test_esc_is_downloaded_once_for_its_list_and_its_audio(server, tmp_path):
    table = "filename,fold,target,category,esc10,src_file,take\n"
    table += "1-100032-A-0.wav,1,0,dog,True,100032,A\n2-100038-A-14.wav,2,14,chirping_birds,False,100038,A\n"
    audio = {"audio/1-100032-A-0.wav": b"dog", "audio/2-100038-A-14.wav": b"birds"}
    publish(server, tmp_path / "datasets", "esc50", {"meta/esc50.csv": table}, audio)
    ten = load_clips("esc10")[["filename", "scene_label", "identifier", "fold"]]
    assert ten.to_numpy().tolist() == [["audio/1-100032-A-0.wav", "dog", "100032", 1]]
    assert read_all(deliver(load_clips("esc50"), {})) == audio
    assert server.asked() == ["master.zip"]
    assert on_disk(tmp_path) == []
