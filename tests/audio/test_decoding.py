import socket
import struct
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from support.audio_files import encode, noise

from asc_keras import AudioError, load_audio, save_wav
from asc_keras.audio.decoding import decode_blocks
from asc_keras.audio.waveforms import Converter, as_waveform, waveform_blocks, with_channels


@pytest.mark.parametrize("channels", [1, 2, 9])
@pytest.mark.parametrize(
    ("container", "subtype"),
    [("WAV", "PCM_U8"), ("WAV", "PCM_24"), ("WAVEX", "PCM_24"), ("RF64", "DOUBLE"), ("AIFF", "PCM_16")],
)
def test_samples_equal_soundfiles(tmp_path, container, subtype, channels):
    path = tmp_path / "clip.bin"
    soundfile.write(path, noise(channels=channels).T, 16_000, subtype, format=container)
    waveform, rate = load_audio(path)
    assert rate == 16_000
    np.testing.assert_allclose(waveform.T, soundfile.read(path, always_2d=True)[0], atol=1e-7)


def test_the_decoded_length_counts_not_the_header(tmp_path):
    path = tmp_path / "cut.wav"
    save_wav(path, noise(), 16_000)
    path.write_bytes(path.read_bytes()[: 44 + 2 * 1000])
    assert load_audio(path)[0].shape == (1, 1000)


def test_tags_in_another_encoding_do_not_matter(tmp_path):
    path = encode(tmp_path / "tagged.wav", noise(), 16_000, "pcm_s16le", title="cafe")
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert load_audio(path)[0].shape == (1, 16_000)


def wav_header(channels, rate):
    form = struct.pack("<HHIIHH", 1, channels, rate, rate * channels * 2, channels * 2, 16)
    return b"RIFF\xff\xff\0\0WAVEfmt \x10\0\0\0" + form + b"data\0\x10\0\0"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty file"),
        (b"a shopping list", "not audio"),
        (wav_header(1, 16_000), "no audio samples"),
        (b"RIFX" + bytes(100), "big-endian"),
        (wav_header(200, 16_000) + bytes(4096), "number of channels"),
        (wav_header(1, 5_000_000) + bytes(4096), "sample rate"),
        (wav_header(1, 1) + bytes(4096), "sample rate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named_with_their_cause(tmp_path, contents, cause):
    (tmp_path / "bad.wav").write_bytes(contents)
    with pytest.raises(AudioError, match=cause) as raised:
        load_audio(tmp_path / "bad.wav")
    assert "bad.wav" in str(raised.value)


def test_a_playlist_reaches_neither_files_nor_the_network(tmp_path):
    save_wav(tmp_path / "private.wav", noise(), 16_000)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.wav"
        for text in (
            "ffconcat version 1.0\nfile private.wav\n",
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n",
        ):
            (tmp_path / "list.m3u8").write_text(text)
            with pytest.raises(AudioError, match="not audio"):
                load_audio(tmp_path / "list.m3u8")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_real_formats(real_data):
    broken = {
        "test1_empty.wav": "no audio samples",
        "test-44100Hz-le-1ch-4bytes-incomplete-chunk.wav": "not audio",
    }
    compressed = {"testing.m4a": (44_100, 3.2), "test5.webm": (48_000, 1.48), "party.mp3": (44_100, 6.58)}
    files = [path for path in (real_data / "formats").glob("*/*") if path.name != "LICENSE"]
    assert len(files) == 16
    for path in files:
        if path.name in broken:
            with pytest.raises(AudioError, match=broken[path.name]):
                load_audio(path)
            continue
        waveform, rate = load_audio(path)
        if path.name in compressed:
            assert (rate, waveform.shape[1] / rate) == pytest.approx(compressed[path.name], abs=0.05)
            continue
        expected, expected_rate = soundfile.read(path, always_2d=True)
        if path.suffix == ".opus":  # always decoded at 48 kHz
            assert waveform.shape[1] / rate == pytest.approx(len(expected) / expected_rate, abs=0.001)
        else:
            length = min(len(expected), waveform.shape[1])
            assert rate == expected_rate and abs(len(expected) - waveform.shape[1]) <= 0.01 * len(expected)
            np.testing.assert_allclose(waveform.T[:length], expected[:length], atol=1e-4, err_msg=path.name)


def test_decoding_and_resampling_go_in_blocks(tmp_path):
    save_wav(tmp_path / "long.wav", noise(40, rate=192_000), 192_000)
    converter = Converter(16_000, 1)
    tracemalloc.start()
    samples = sum(converter.push(*block).shape[1] for block in decode_blocks(tmp_path / "long.wav"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert samples + converter.finish().shape[1] == 40 * 16_000
    assert peak < 4e6  # the whole waveform is 31 MB


def test_blockwise_resampling_equals_whole():
    waveform, converter = noise(7, channels=2, rate=44_100), Converter(48_000, 2)
    blocks = [converter.push(*block) for block in waveform_blocks(waveform, 44_100)]
    whole = soxr.resample(waveform.T, 44_100, 48_000).T
    np.testing.assert_allclose(np.concatenate([*blocks, converter.finish()], axis=1), whole, atol=1e-6)


def test_channels_are_mixed_across_channels_not_time():
    waveform = np.arange(8, dtype=np.float32).reshape(4, 2)
    assert with_channels(waveform, 1).tolist() == [[3, 4]]
    assert with_channels(waveform, 2).tolist() == [[2, 3], [4, 5]]
    assert with_channels(waveform[:1], 2).tolist() == [[0, 1], [0, 1]]


def test_waveforms_have_one_axis_order_and_scale():
    with pytest.raises(AudioError, match=r"\(channels, samples\)"):
        as_waveform(noise(channels=2).T)
    assert as_waveform(np.array([-32768, 16384], np.int16)).tolist() == [[-1, 0.5]]
    assert as_waveform(np.array([0, 192], np.uint8)).tolist() == [[-1, 0.5]]
