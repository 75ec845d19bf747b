"""How long visitors wait for a warm demo, alone and eight at once, over loopback.

    python -m benchmarks.demo [MODEL] [--rounds 5]

A visitor uploads a simulated 10 s, 48 kHz stereo WAV that no one sent before, waits for the answer, and then
for the pictures (timeline, features, explanation). The visitors share the machine with the server.
"""

import argparse
import itertools
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from gradio_client import Client, handle_file
from markupsafe import escape

import asc_keras as asc
from benchmarks.long_recordings import CLIP_SECONDS, COMMAND, RATE, SCENES, default_model

VISITORS = 8


@contextmanager
def served(model: Path) -> Iterator[str]:
    """The address of a demo in a process of its own."""
    with subprocess.Popen([*COMMAND, "demo", model], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield (re.search(r"http\S+", server.stdout.readline()) or sys.exit("The demo did not start."))[0]
        finally:
            server.terminate()


def write_clip(folder: Path, number: int) -> Path:
    path, scene = folder / f"visitor-{number}.wav", SCENES[number % len(SCENES)]
    asc.save_wav(path, asc.simulate_scene(scene, take=number, seconds=CLIP_SECONDS, sample_rate=RATE), RATE)
    return path


def visit(client: Client, clip: Path) -> tuple[str, float, float]:
    """The answer, the seconds until it came, and the seconds until the pictures did."""
    start = time.perf_counter()
    answer, _ = client.predict(handle_file(clip), api_name="/answer")
    answered = time.perf_counter()
    client.predict(handle_file(clip), api_name="/details")
    return answer, answered - start, time.perf_counter() - start


def is_own(answer: str, clip: Path, classifier: asc.SceneClassifier) -> bool:
    """Whether it names this clip, with the label and probability that `predict` gives."""
    (prediction,) = classifier.predict_files([clip])
    label, share = classifier.classes[prediction.probabilities.argmax()], prediction.probabilities.max()
    shown = re.search(r"--share: ([\d.]+)%\"><span>(.*?)<", answer)
    return clip.name in answer and shown[2] == escape(label) and abs(float(shown[1]) - 100 * share) < 0.1


def report(url: str, classifier: asc.SceneClassifier, folder: Path, rounds: int) -> None:
    clients = [Client(url, verbose=False, analytics_enabled=False) for _ in range(VISITORS)]
    fresh = (write_clip(folder, number) for number in itertools.count())
    visit(clients[0], next(fresh))
    print("visitors  own answers  answer: median  slowest  pictures: median  slowest")
    for visitors in (1, VISITORS):
        clips, visits = list(itertools.islice(fresh, rounds * visitors)), []
        with ThreadPoolExecutor(visitors) as pool:
            for first in range(0, len(clips), visitors):
                visits += pool.map(visit, clients, clips[first : first + visitors])
        answers, *waits = zip(*visits, strict=True)
        own = sum(is_own(answer, clip, classifier) for answer, clip in zip(answers, clips, strict=True))
        times = "  ".join(f"{statistics.median(seconds):13.2f} s {max(seconds):6.2f} s" for seconds in waits)
        print(f"{visitors:8} {own:6} of {len(clips):2} {times}")
    for client in clients:
        client.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "model", nargs="?", type=Path, help="by default, the default system is trained briefly"
    )
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        model = arguments.model or default_model(Path(scratch))
        with served(model) as url:
            report(url, asc.load_classifier(model), Path(scratch), arguments.rounds)


if __name__ == "__main__":
    main()
