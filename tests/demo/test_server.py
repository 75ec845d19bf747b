import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from support.tones import HERTZ, RATE, tone_classifier, tones

import asc_keras as asc

gradio = pytest.importorskip("gradio")
gradio_client = pytest.importorskip("gradio_client")


@pytest.fixture(scope="module")
def demo(examples):
    """Started where Gradio's own defaults would share, report, and serve a folder."""

    def refuse(*arguments, **options):
        pytest.fail("The demo tried to reach another machine.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_SHARE", "True")
        patch.setenv("GRADIO_ANALYTICS_ENABLED", "True")
        patch.setenv("GRADIO_ALLOWED_PATHS", str(examples[0].parent))
        patch.setattr(gradio.utils, "colab_check", lambda: True)
        patch.setattr(gradio.networking, "setup_tunnel", refuse)
        for name in ("version_check", "initiated_analytics", "launched_analytics"):
            patch.setattr(gradio.analytics, name, refuse)
        with asc.launch_demo(tone_classifier(), examples=examples) as running:
            yield running


def upload(demo, contents):
    return requests.post(f"{demo.url}gradio_api/upload", files={"files": ("mine.wav", contents)})


def submit(demo, path):
    events = requests.get(f"{demo.url}config").json()["dependencies"]
    number = next(event["id"] for event in events if event["api_name"] == "answer")
    data = [{"path": str(path), "meta": {"_type": "gradio.FileData"}}]
    body = json.dumps({"data": data, "fn_index": number, "session_hash": "test"})
    return requests.post(
        f"{demo.url}gradio_api/queue/join", body, headers={"content-type": "application/json"}
    )


def test_it_stays_on_this_machine_even_on_colab(demo):
    config = requests.get(f"{demo.url}config").json()
    assert (
        urlsplit(demo.url).hostname == "127.0.0.1" and config["is_colab"] and not config["analytics_enabled"]
    )


def test_eight_visitors_at_once_each_get_their_own_answer(demo, tmp_path):
    def visit(number):
        label, path = list(HERTZ)[number % 3], tmp_path / f"visitor-{number}.wav"
        asc.save_wav(path, tones((label, 2 + number)), RATE)
        client = gradio_client.Client(demo.url, verbose=False, analytics_enabled=False)
        answer, _ = client.predict(gradio_client.handle_file(path), api_name="/answer")
        client.close()
        return path.name in answer and f'"verdict">{label}<' in answer

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(visit, range(8))) == [True] * 8


def test_only_its_own_uploads_are_served_or_read(demo, examples, gradio_cache):
    (own,) = upload(demo, b"sound").json()
    assert requests.get(f"{demo.url}gradio_api/file={own}").content == b"sound" and submit(demo, own).ok
    (another_apps := gradio_cache / "other.wav").write_bytes(b"private")
    for path in (examples[1], another_apps, f"{Path(own).parent}/../../other.wav"):
        assert (
            requests.get(f"{demo.url}gradio_api/file={requests.utils.quote(str(path), '')}").status_code
            == 403
        )
        assert submit(demo, path).status_code == 403
    assert requests.get(f"{demo.url}gradio_api/file/{another_apps}").status_code == 404


def test_an_address_is_not_fetched_in_place_of_a_file(demo):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/sound.wav"
        for response in (submit(demo, address), requests.get(f"{demo.url}gradio_api/file={address}")):
            assert response.status_code == 403 and "only what was uploaded" in response.text
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(demo):
    connection = http.client.HTTPConnection(urlsplit(demo.url).netloc, timeout=20)
    connection.request("POST", "/gradio_api/upload", headers={"Content-Length": str(101 * 2**20)})
    response = connection.getresponse()
    assert response.status == 413 and b"100 MB" in response.read()
    connection.close()
    assert requests.get(f"{demo.url}config").json()["max_file_size"] == 100 * 2**20


def test_a_busy_port_is_named(demo, examples):
    with pytest.raises(asc.InputError, match=f"cannot listen on {urlsplit(demo.url).netloc}"):
        asc.launch_demo(tone_classifier(), examples=examples[1], port=urlsplit(demo.url).port)


def test_closing_deletes_the_uploads(examples):
    with asc.launch_demo(tone_classifier(), examples=examples[1]) as running:
        (path,) = map(Path, upload(running, b"sound").json())
        assert path.exists()
    assert not path.parent.parent.exists()
