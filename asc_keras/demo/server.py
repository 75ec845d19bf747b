"""Starting and stopping the live demo."""

import importlib.util
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from asc_keras.demo.walkthrough import Walkthrough, styles
from asc_keras.errors import AscError, InputError
from asc_keras.files import PathLike

LOOPBACK = "127.0.0.1"
_FRAME = """
.gradio-container { width: 100%; max-width: 66rem !important; margin: 0 auto; }
.gradio-container .app { padding: 1rem !important; }
.html-container { padding: 0 !important; }
"""


class Demo:
    """A running demo. It stops on `close`, at the end of a `with` block, or when Python does."""

    def __init__(self, page: Any, uploads: tempfile.TemporaryDirectory[str]) -> None:
        self._page, self._uploads = page, uploads
        self.url: str = page.share_url or page.local_url

    def wait(self) -> None:
        """Serve until Ctrl-C."""
        with self:
            self._page.block_thread()

    def close(self) -> None:
        """Stop serving, and delete what was uploaded."""
        self._page.close(verbose=False)
        self._uploads.cleanup()

    def __enter__(self) -> "Demo":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Demo({self.url})"


def launch_demo(
    models: Any = (),
    *,
    examples: PathLike | Iterable[PathLike] = (),
    port: int | None = None,
    host: str = LOOPBACK,
    share: bool = False,
) -> Demo:
    """Serve the demo in the background; a notebook shows it in the cell's output.

    `models` is a model (a file, run or classifier), a list of them, or a mapping from names to them;
    without any, the quickstart's. `examples` are audio files to show in place of simulated scenes.
    Only this machine can open the page, unless you name another `host` or `share` it by a public link.
    """
    if importlib.util.find_spec("gradio") is None:
        raise AscError('The live demo needs Gradio. In the project\'s folder, run: pip install ".[demo]"')
    import gradio as gr
    from fastapi import Depends

    from asc_keras.demo.guard import UPLOAD_BYTES, guard
    from asc_keras.demo.page import build_page

    page = build_page(Walkthrough(models, examples))
    # Gradio accepts uploads only within its cache, so this demo's own folder lies there.
    cache = Path(gr.utils.get_upload_folder()).resolve()
    cache.mkdir(parents=True, exist_ok=True)
    uploads = tempfile.TemporaryDirectory(prefix="asc-keras-", dir=cache)
    try:
        # What is switched off here would otherwise follow Gradio's environment variables, or Colab.
        app, _, _ = page.launch(
            server_name=host,
            server_port=port,
            share=share,
            max_file_size=UPLOAD_BYTES,
            app_kwargs={"dependencies": [Depends(guard(Path(uploads.name)))]},
            ssr_mode=False,
            mcp_server=False,
            num_workers=0,
            run_history=False,
            enable_monitoring=False,
            theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            css=_FRAME,
            head=f"<style>{styles()}</style>",
            footer_links=[],
            height=900,
            quiet=True,
            prevent_thread_lock=True,
        )
    except OSError as error:
        uploads.cleanup()
        place = f"{host}:{port}" if port else host
        raise InputError(f"The demo cannot listen on {place}. Choose another port or host.") from error
    app.uploaded_file_dir = uploads.name
    return Demo(page, uploads)
