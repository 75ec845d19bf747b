import base64
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from support.predictions import made_up_predictions

from asc_keras.data.balance import class_counts
from asc_keras.evaluation.scores import score_predictions
from asc_keras.reporting import score_plots
from asc_keras.reporting.canvas import image_bytes, new_axes
from asc_keras.reporting.run_report import run_report

AWKWARD = ["<script>a</script>", r"$\nocommand$", "_café"]


def report_of(table, classes, history):
    return run_report(
        title="<i>run</i>",
        predictions=table,
        scores=score_predictions(table, classes),
        classes=classes,
        class_counts=pd.DataFrame({"train": 10, "validation": 0, "test": 2}, index=classes),
        history=history,
        facts={"System": "<u>"},
        notes=["Recordings are unknown."],
    )


def test_report_is_complete_and_keeps_labels_as_text():
    table = made_up_predictions(AWKWARD, skill=0.5).assign(source_label="phone")
    history = pd.DataFrame({"epoch": [1, 2], "loss": [2, 1], "accuracy": [0.2, 0.6], "val_loss": np.nan})
    html = report_of(table, AWKWARD, history)
    wrong = table[table["scene_label"] != table["predicted"]]
    surest = wrong["filename"][wrong[AWKWARD].max(axis=1).idxmax()]
    assert re.search(r"<td>(audio/.*?)</td>", html)[1] == surest
    assert f"{100 * (1 - len(wrong) / len(table)):.1f} %" in html
    assert f">{np.log(3):.3f}</td>" in html and "<td>phone</td>" in html
    assert html.index("Recordings are unknown.") < html.index("Accuracy")
    assert not re.search("<script|<i>|<u>|https?:", html)
    images = re.findall('src="data:image/png;base64,(.*?)"', html)
    assert [base64.b64decode(image)[:4] for image in images] == [b"\x89PNG"] * 6


def test_report_of_hundreds_of_classes_without_history_or_mistakes():
    classes = [f"class {number}" for number in range(200)]
    html = report_of(
        made_up_predictions(classes, clips=400, per_recording=2, skill=20), classes, pd.DataFrame()
    )
    assert "No test clip was labelled wrongly." in html and "Learning curves" not in html


def test_confusion_plot_has_true_classes_in_rows():
    ax = score_plots.plot_confusion(pd.DataFrame([[3, 1], [0, 0]], ["a", "b"], ["a", "b"]), ax=new_axes())
    assert ax.images[0].get_array().tolist() == [[0.75, 0.25], [0, 0]]
    assert {text.get_position(): text.get_text() for text in ax.texts} == {(0, 0): "3", (1, 0): "1"}


def test_roc_legend_names_every_class_with_its_auc():
    table = made_up_predictions(AWKWARD, skill=1)
    legend = score_plots.plot_roc(table, AWKWARD, ax=new_axes()).get_legend()
    areas = score_predictions(table, AWKWARD).per_class["auc"].sort_values()
    shown = [text.get_text().replace(r"\$", "$") for text in legend.get_texts()]
    assert shown == [f"{name} ({area:.3f})" for name, area in areas.items()]


def test_history_has_a_line_a_fold_and_histories_their_mean():
    history = pd.DataFrame({"fold": [1, 1, 2, 2], "epoch": [1, 2, 1, 2], "loss": [4, 3, 2, 1]})
    assert [list(line.get_ydata()) for line in score_plots.plot_history(history, ax=new_axes()).lines] == [
        [4, 3],
        [2, 1],
    ]
    (line,) = score_plots.plot_histories({"a": history}, "loss", ax=new_axes()).lines
    assert list(line.get_ydata()) == [3, 2]


@pytest.mark.parametrize("counted", [False, True])
def test_class_balance_stacks_the_parts(counted):
    clips = pd.DataFrame({"scene_label": list("aaabb"), "split": ["train", "train", "test", "train", "test"]})
    ax = score_plots.plot_class_balance(class_counts(clips) if counted else clips, ax=new_axes())
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [(0, 2), (0, 1), (2, 1), (1, 1)]


def test_plots_drawn_in_threads_equal_one_drawn_alone():
    scores = score_predictions(made_up_predictions(AWKWARD), AWKWARD)

    def draw(_):
        return image_bytes(score_plots.plot_confusion(scores, ax=new_axes()))

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(draw, range(3))) == {draw(0)}


def test_reports_load_neither_pyplot_nor_tensorflow():
    code = (
        "import sys, asc_keras.reporting.run_report, asc_keras.reporting.plots, asc_keras.workflows.compare;"
        "print({'matplotlib.pyplot', 'tensorflow', 'keras', 'sklearn', 'librosa'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
