"""Named data sets with generated contents, in archives of the real names and layout."""

import hashlib
import io
import json
import zipfile
from pathlib import Path

from asc_keras import data_manifests


def zipped(root, files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(f"{root}/", "")
        for name, content in files.items():
            archive.writestr(f"{root}/{name}", content)
    return buffer.getvalue()


def publish(server, folder, name, lists, audio, *, part="development", archives=3):
    """Serve `lists` and `audio` (names to contents) as a data set, described with new md5s in `folder`."""
    fields = json.loads((Path(data_manifests.__file__).parent / f"{name}.json").read_text())
    record = fields[part]
    record["archives"] = record["archives"][: archives + 1]
    with_audio = [archive for archive in record["archives"] if "audio" in archive["holds"]]
    share = -(-len(audio) // len(with_audio))
    for archive in record["archives"]:
        files = dict(lists) if "meta" in archive["holds"] else {}
        if archive in with_audio:
            files |= dict(list(audio.items())[with_audio.index(archive) * share :][:share])
        content = zipped(record["root"], files)
        server.files[archive["name"] if "{name}" in record["url"] else "master.zip"] = content
        archive |= {"bytes": len(content), "md5": hashlib.md5(content).hexdigest()}
    record["clips"] = len(audio)
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.json").write_text(json.dumps(fields))


def small_tau():
    """The lists and file names of twelve clips: six train, four test, two in neither list."""
    rows = [
        (f"audio/{label}-lyon-{place}-{place}{take}-a.wav", label, f"lyon-{place}", "a")
        for place, label in enumerate(["bus", "park"] * 3)
        for take in range(2)
    ]

    def table(header, rows):
        return "".join("\t".join(row[: len(header)]) + "\n" for row in [header, *rows])

    header = ("filename", "scene_label", "identifier", "source_label")
    lists = {
        "meta.csv": table(header, rows),
        "evaluation_setup/fold1_train.csv": table(header[:2], rows[:6]),
        "evaluation_setup/fold1_evaluate.csv": table(header[:2], rows[6:10]),
        "evaluation_setup/fold1_test.csv": table(header[:1], rows[6:10]),
    }
    return lists, [row[0] for row in rows]
