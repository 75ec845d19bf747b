"""Figures as the two papers print them. Reports show them only under the word "published"."""

import io

import pandas as pd

THESIS_DATA = "TAU Urban Acoustic Scenes 2019 with 5,215 test clips"

_SCENES = (
    "airport bus metro metro_station park public_square shopping_mall street_pedestrian street_traffic tram"
)

# F1 in hundredths from the thesis's Tables 4.2, 4.4, 4.6 and 4.7, with its printed averages.
_THESIS = """
resnet-k1         61 73 69 62 86 56 68 60 81 65  68
resnet-k1-mix     67 79 73 65 87 65 70 71 83 67  73
resnet-k1-dd       0 13 24  0 77 21  0  3 61 27  22
resnet-k1-dd-mix  70 75 72 68 91 62 72 69 86 68  73
resnet-k2          5  2 32  2 64  1 47  3 38 40  23
resnet-k2-mix     49 60 38 45 65 32 56 50 77 12  48
resnet-k2-dd      16  0 41  3 59 28  9  7 52 40  25
resnet-k2-dd-mix  67 81 77 79 91 69 76 71 87 74  77
resnet-k1-a0.1    64 76 73 60 86 61 68 62 84 67  70
resnet-k1-a0.4    67 79 73 65 87 65 70 71 83 67  73
resnet-k1-a0.7    66 76 67 65 83 54 61 48 80 69  67
resnet-k1-a1      51 69 58 56 80 49 63 54 76 57  61
resnet-k1-a4       0 23  0  0 75  0  0  0  5  4  10
resnet-k1-a7      12 28  0  0 55  0  0  0 57 19  17
alexnet           70 74 66 65 88 57 61 63 83 70  70
alexnet-mix       72 77 61 61 86 58 61 61 83 67  68
alexnet-a0.1      71 73 61 58 84 50 63 67 85 65  68
alexnet-a0.4      72 77 61 61 86 58 61 61 83 67  68
alexnet-a0.7      69 75 71 66 84 60 64 65 82 65  70
alexnet-a1        69 74 66 62 58 58 63 60 80 68  69
alexnet-a4        75 72 66 65 87 56 65 69 85 68  71
alexnet-a7        74 70 57 64 83 53 62 66 80 68  68
alexnet-a10       69 69 62 61 86 54 59 60 81 64  69
alexnet-a12       69 69 62 61 86 54 59 60 81 64  69
alexnet-a4-b7     72 77 65 61 86 52 68 69 83 69  70
"""

# Accuracy in percent on TUT Acoustic Scenes 2017, from Tables 1 and 2 of Vafeiadis et al. (DCASE 2017).
_SECOND_PAPER = """
system           gmm-baseline svm-hmm     svm-hmm    mlp-baseline small-cnn   small-cnn
part             development  development evaluation development  development evaluation
beach            75.0         78.8        23.1       75.3         97.8        35.2
bus              84.3         90.1        42.6       71.8         92.3        23.1
cafe/restaurant  81.7         68.3        58.3       57.7         96.2        58.3
car              91.0         94.2        66.7       97.1         97.4        63.0
city_center      91.0         91.3        77.8       90.7         99.6        90.7
forest_path      73.4         85.6        86.1       79.5         100.0       90.7
grocery_store    67.9         80.8        64.8       58.7         99.6        57.4
home             71.4         74.5        94.4       68.6         98.3        61.1
library          63.5         65.7        39.8       57.1         95.3        20.4
metro_station    81.4         89.1        92.6       91.7         92.3        38.0
office           97.1         99.0        54.6       99.7         100.0       53.7
park             39.1         59.0        20.4       70.2         90.6        25.9
residential_area 74.7         79.8        72.2       64.1         90.2        45.4
train            41.0         63.8        81.5       58.0         93.2        59.3
tram             79.2         85.6        39.8       81.7         97.0        48.1
average          74.1         80.9        61.0       74.8         95.9        49.5
"""


def thesis_f1() -> pd.DataFrame:
    """A row a class, then `average`; a column a system; from 0 to 1."""
    names = ["system", *_SCENES.split(), "average"]
    table = pd.read_csv(io.StringIO(_THESIS), sep=r"\s+", names=names, index_col=0).T
    return table.rename_axis(index="class", columns=None) / 100


def second_paper_accuracy() -> pd.DataFrame:
    """A row a class, then `average`; a column a system and part; from 0 to 1."""
    table = pd.read_csv(io.StringIO(_SECOND_PAPER), sep=r"\s+", index_col=0, header=[0, 1])
    return table.rename_axis(index="class") / 100
