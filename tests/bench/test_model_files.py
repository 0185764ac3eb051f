"""Random checkpoints, miniatures and the work folder."""

import json
import sys

import pytest

from models import open_model, shrink
from programs import BenchError, UnsupportedError, cached, run

CONFIG = {
    "model_type": "lfm2",
    "hidden_size": 32,
    "intermediate_size": 64,
    "block_auto_adjust_ff_dim": False,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_hidden_layers": 6,
    "layer_types": ["conv", "conv", "full_attention"] * 2,
    "vocab_size": 1024,
}


def test_transformers_loads_a_random_checkpoint(tmp_path):
    import torch
    from transformers import AutoModelForCausalLM

    (tmp_path / "shape.json").write_text(json.dumps(CONFIG), encoding="utf-8-sig")
    model = open_model(str(tmp_path / "shape.json"), tmp_path / "work")
    loaded, faults = AutoModelForCausalLM.from_pretrained(
        model.checkpoint, output_loading_info=True, dtype=torch.float32
    )
    assert not any(faults.values())
    assert model.shapes == [tuple(weight.shape) for weight in loaded.parameters()]
    assert loaded.lm_head.weight.std().item() == pytest.approx(0.02, rel=0.05)
    assert loaded(torch.tensor([[5, 6, 7]])).logits.isfinite().all()


def test_a_random_bitnet_is_ternary_in_its_layers(tmp_path):
    from safetensors.torch import load_file

    sizes = {key: value for key, value in CONFIG.items() if key.endswith(("size", "heads"))}
    config = sizes | {"model_type": "bitnet", "num_hidden_layers": 1}
    (tmp_path / "shape.json").write_text(json.dumps(config))
    model = open_model(str(tmp_path / "shape.json"), tmp_path / "work")
    tensors = load_file(model.checkpoint / "model.safetensors")
    ternary = [name for name, weight in tensors.items() if len(weight.unique()) == 3]
    assert len(ternary) == 7
    assert all(name.endswith("_proj.weight") for name in ternary)


def test_a_miniature_keeps_every_kind_of_layer_and_the_heads_share():
    small = shrink(CONFIG, 0.01)
    assert small["layer_types"] == ["conv", "conv", "full_attention"]
    assert (small["num_hidden_layers"], small["vocab_size"], small["hidden_size"]) == (3, 512, 32)
    gemma = {"num_hidden_layers": 26, "vocab_size": 1024, "sliding_window_pattern": 6}
    assert shrink(gemma, 0.01)["num_hidden_layers"] == 6


def test_another_model_of_the_same_name_is_refused(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(CONFIG))
    open_model(str(folder), tmp_path / "work")
    (folder / "config.json").write_text(json.dumps(CONFIG | {"hidden_size": 64}))
    with pytest.raises(BenchError, match="holds another model's files"):
        open_model(str(folder), tmp_path / "work")


@pytest.mark.parametrize(("text", "cause"), [("{", "cannot read"), ("[]", "no model_type")])
def test_a_bad_config_is_named(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(BenchError, match=cause):
        open_model(str(tmp_path / "bad.json"), tmp_path / "work")


def test_a_failed_conversion_leaves_nothing(tmp_path):
    def fail(path):
        path.write_text("half")
        raise BenchError("disk full")

    with pytest.raises(BenchError, match="disk full"):
        cached(tmp_path / "file", fail)
    assert list(tmp_path.iterdir()) == []
    cached(tmp_path / "file", lambda path: path.write_text("whole"))
    assert cached(tmp_path / "file", fail).read_text() == "whole"


def test_only_the_programs_own_words_mean_unsupported():
    failing = (sys.executable, "-c", "import sys; sys.exit(sys.argv[1])")
    with pytest.raises(UnsupportedError, match="unknown model: x"):
        run(*failing, "unknown model: x", unsupported=("unknown model",))
    with pytest.raises(BenchError, match="status 1: no memory"):
        run(*failing, "no memory", unsupported=("unknown model",))
