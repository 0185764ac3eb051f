"""The comparison on ONNX models: its samples, scores and report."""

import json

import numpy as np
import pytest
from PIL import Image

from graph_comparison import GraphComparison
from graph_inputs import Graph
from graph_peers import OnnxRuntimeGraphs, OpenVinoGraphs
from graph_report import GraphReport
from graph_samples import Data, read_sts, spearman
from programs import BenchError


@pytest.fixture
def graph(tmp_path):
    settings = {"input_size": [3, 8, 8], "crop_pct": 0.5, "interpolation": "nearest"}
    settings |= {"mean": [0.5] * 3, "std": [0.25] * 3}
    folder = tmp_path / "tiny"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps({"pretrained_cfg": settings}))
    (folder / "model.onnx").touch()
    return Graph(folder)


@pytest.fixture
def photos(tmp_path):
    """Grey files, white in the middle and black around it."""
    folders = tmp_path / "calibration", tmp_path / "test"
    for folder in folders:
        folder.mkdir()
        Image.fromarray(np.pad(np.full((16, 16), 255, np.uint8), (8, 8))).save(folder / "a.png")
    return folders


def test_photos_are_cropped_and_normalized(graph, photos):
    Data(photos, None).assign(graph)
    np.testing.assert_array_equal(graph.timed_inputs(2)["x"], np.full((2, 3, 8, 8), 2))


def test_test_samples_stay_apart_and_unchanged(graph, photos):
    with pytest.raises(BenchError, match="also a test sample"):
        Data((photos[0], photos[0]), None).assign(graph)
    Data(photos, None).assign(graph)
    with pytest.raises(BenchError, match="lists other samples"):
        Data(photos[::-1], None).assign(graph)


def test_spearman_gives_ties_their_mean_rank():
    # The example in SciPy's manual for spearmanr.
    assert spearman(np.arange(5), np.array([5, 6, 7, 8, 7])) == pytest.approx(0.8207826816681233)


def test_sts_pairs_stay_together(tmp_path):
    path = tmp_path / "sts.csv"
    path.write_bytes(b'\xef\xbb\xbf"a, b",c,1.5\r\nd,e,0\r\n\r\n')
    sentences, similarities = read_sts(path)
    assert (sentences, list(similarities)) == (["a, b", "c", "d", "e"], [1.5, 0])
    path.write_text("a,1\n")
    with pytest.raises(BenchError, match="two sentences and a number"):
        read_sts(path)


class KnownLatencies:
    def convert(self, graph, file_type):
        return graph.file

    def latency_ms(self, graph, choice, batch):
        milliseconds = {"static": 4, "percentile": 2, "performance": 16, "mixed": 8}
        return milliseconds[choice.file_type] * (batch if self.name == "onnxruntime" else 1)


class KnownThinbit:
    def file(self, graph, precision):
        return graph.file

    def latency_ms(self, file, inputs):
        return 0.5 * len(inputs["x"])


def test_the_summary_takes_the_fastest_file_of_the_faster_peer(graph, photos):
    Data(photos, None).assign(graph)
    kinds = (OnnxRuntimeGraphs, OpenVinoGraphs)
    peers = [type("Known", (KnownLatencies, kind), {})(None, 2) for kind in kinds]
    report = GraphReport("CPU", "", 2, versions={peer.name: "1" for peer in peers})
    for batch in (1, 8):
        GraphComparison(graph, peers, KnownThinbit(), report).time("int8", batch, 3, 2)
    assert [(row.choice, row.medians("samples")["ratio"]) for row in report.rows] == [
        *(("percentile", 4), ("mixed", 16)),
        *(("mixed", 2), ("percentile", 4)),
    ]
    assert report.markdown().endswith("geometric mean 2.83, lowest 2.00.\n")
