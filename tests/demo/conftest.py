import pytest
from support.tones import RATE, tone_classifier, tones

import asc_keras as asc


@pytest.fixture(scope="module")
def markup():
    """A name that would do harm if a page took it for HTML, or for one of Gradio's templates."""
    return "<img src=x onerror=window.ran=1>${window.ran=1}{{x}}"


@pytest.fixture(scope="module")
def models(markup):
    return {"plain": tone_classifier(), f"{markup} model": tone_classifier((markup, "b", "c"))}


@pytest.fixture(scope="module")
def examples(tmp_path_factory, markup):
    folder = tmp_path_factory.mktemp("examples")
    paths = {"low": folder / f"{markup}.wav", "high": folder / "high.wav"}
    for name, path in paths.items():
        asc.save_wav(path, tones((name, 6)), RATE)
    return list(paths.values())


@pytest.fixture(scope="module", autouse=True)
def gradio_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gradio")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", str(folder))
        yield folder
