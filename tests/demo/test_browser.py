import re
import shutil
from urllib.parse import urlsplit

import pytest
from support.tones import RATE, tones

import asc_keras as asc

pytest.importorskip("gradio")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)
pytestmark = pytest.mark.slow

QUIET = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    path = (
        shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("needs Chromium on PATH")
    )
    microphone = tmp_path_factory.mktemp("microphone") / "middle.wav"
    asc.save_wav(microphone, tones(("middle", 5)), RATE)
    flags = [
        *(f"--disable-{feature}" for feature in QUIET.split()),
        *(f"--use-fake-{part}-for-media-stream" for part in ("ui", "device")),
        f"--use-file-for-fake-audio-capture={microphone}",
    ]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def page(browser):
    """At a phone's width. It must ask for nothing outside, run no name as code, and not scroll sideways."""
    outside, page = [], browser.new_page(viewport={"width": 390, "height": 800})
    page.route(
        lambda address: urlsplit(address).hostname not in ("127.0.0.1", None),
        lambda route: (outside.append(route.request.url), route.abort()),
    )
    yield page
    assert not outside
    assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [None, 390]
    page.close()


@pytest.fixture(scope="module")
def demo(models, examples):
    with asc.launch_demo(models, examples=examples) as running:
        yield running


def upload(page, name, contents, media_type="audio/wav"):
    if (clear := page.locator("#own").get_by_label("Clear")).count():
        clear.click()
    file = {"name": name, "mimeType": media_type, "buffer": contents}
    page.locator("#own input[type=file]").first.set_input_files(file)


def test_a_real_clip_gets_the_answer_of_predict(page, tiny_run, real_data):
    clip = real_data / "tau2019/audio/tram-paris-280-8508-a.wav"
    row = asc.predict(tiny_run.model_path, clip).iloc[0]
    with asc.launch_demo(tiny_run) as running:
        page.goto(running.url)
        expect(page.locator("#example .heard")).to_have_text("street traffic (simulated)")
        upload(page, clip.name, clip.read_bytes())
        expect(page.locator("#answer .bar").first).to_have_text(f"{row['label']}{row[row['label']]:.0%}")
        expect(page.locator("#details img")).to_have_count(6)


def test_the_controls_work_and_names_stay_text(page, demo, markup):
    page.goto(demo.url)
    expect(page.locator("#example .verdict")).to_have_text(["low", markup])
    page.get_by_role("radio", name="high.wav").check()
    expect(page.locator("#example .verdict")).to_have_text(["high", "c"])
    page.locator("#weight input[type=range]").fill("0.1")
    expect(page.locator("#mixture .heard")).to_have_text(f"0.10 × {markup}.wav + 0.90 × high.wav")
    expect(page.locator("#mixture .verdict").first).to_have_text("high")
    page.wait_for_function("Math.abs(document.querySelector('#mixture audio').duration - 6) < 0.2")
    page.locator("#weight input[type=range]").fill("0.55")
    for _ in range(3):  # a draw may happen to repeat the weight
        page.get_by_role("button", name="Draw λ").click()
    expect(page.locator("#mixture .heard")).not_to_have_text(re.compile(r"^0\.(10|55) "))


def test_uploads_that_are_not_audio_get_a_message_and_the_next_works(page, demo, examples, markup):
    page.goto(demo.url)
    upload(page, "notes.txt", b"Dear diary", "text/plain")
    expect(page.get_by_text("Invalid file type")).to_be_visible()
    upload(page, f"{markup}.wav", b"Dear diary" * 99)
    expect(page.locator("#answer .problem")).to_contain_text(f"{markup}.wav is not audio that can be read")
    upload(page, f"{markup}.wav", examples[0].read_bytes())
    expect(page.locator("#answer .heard")).to_have_text(f"{markup}.wav")
    expect(page.locator("#details td").nth(2)).to_have_text("low")


def test_the_microphone_is_heard(page, demo):
    page.goto(demo.url)
    own = page.locator("#own")
    own.get_by_label("Record audio").click()
    own.get_by_role("button", name="Record", exact=True).click()
    expect(own.get_by_text("0:02").first).to_be_visible()
    own.get_by_role("button", name="Stop").first.click()
    expect(page.locator("#answer .verdict").first).to_have_text("middle")


def test_the_static_page_works_from_a_file(page, models, examples, markup, tmp_path):
    path = asc.save_demo(models, tmp_path, examples=examples)
    assert list(tmp_path.iterdir()) == [path] and str(examples[0].parent) not in path.read_text()
    page.goto(path.as_uri())
    expect(page.locator("#examples .verdict:visible")).to_have_text(["low", markup])
    page.get_by_role("radio", name="high.wav").check()
    expect(page.locator("#examples .verdict:visible")).to_have_text(["high", "c"])
    page.locator("#weight").fill("1")
    expect(page.locator("#mixtures .heard:visible")).to_have_text(f"0.10 × {markup}.wav + 0.90 × high.wav")
    page.evaluate("() => { Math.random = () => 0; }")
    page.get_by_role("button", name="Draw λ").click()
    expect(page.locator("#mixtures .heard:visible")).to_contain_text(
        f"{page.evaluate('draws[0]') / 10:.2f} ×"
    )
    expect(page.locator(".timeline td:nth-child(3)")).to_have_text(["low", "silence", "high"])
    page.wait_for_function("[...document.images].every((image) => image.naturalWidth > 0)")
