"""What `inspect` and `bench` say, and the cache of packed weights behind them."""

import shutil

import pytest
from checkpoints import ARCHITECTURES, load, write_checkpoint


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_inspect_counts_as_transformers_does(thinbit, small_model, kind):
    report = thinbit.json("inspect", small_model(kind))
    assert report["architecture"] == kind
    assert report["parameters"] == load(small_model(kind)).num_parameters()
    assert report["bits_per_weight"] == 8 * report["file_bytes"] / report["parameters"]


def test_a_layer_fuses_into_four_products(thinbit, small_model):
    ops = thinbit.json("inspect", small_model("qwen2"))["ops"]
    # The last layer's queries stay apart, and the head is one more.
    assert ops["Linear"] == 3 * 4 + 2
    assert not {"Add", "Mul", "Silu"} & ops.keys()


@pytest.mark.parametrize("width", [576, 896, 1152])
def test_awkward_widths_get_the_asked_bit_rate(thinbit, tmp_path, width):
    shape = {"hidden_size": width, "intermediate_size": width, "num_attention_heads": width // 64}
    write_checkpoint(tmp_path, num_key_value_heads=1, num_hidden_layers=2, vocab_size=64, **shape)
    for bits in (4, 8):
        report = thinbit.json("inspect", tmp_path, "--precision", f"int{bits}")
        assert bits < report["bits_per_weight"] < bits + 0.45


def test_weights_are_packed_once_and_again_when_they_change(thinbit, small_model, tmp_path):
    folder = shutil.copytree(small_model("llama"), tmp_path / "model")
    cache = tmp_path / "cache"

    def files():
        thinbit.json("inspect", folder, env={"THINBIT_CACHE": str(cache)})
        return {path: path.stat().st_ino for path in cache.rglob("*.safetensors")}

    first = files()
    assert len(first) == 1
    assert files() == first
    write_checkpoint(folder, num_hidden_layers=2)
    second = files()
    assert len(second) == 1
    assert second != first


def test_bench_needs_no_tokenizer_and_can_skip_a_phase(thinbit, small_model):
    arguments = ["bench", small_model("lfm2"), "--depth", 70, "--streams", 3, "--repeat", 1]
    report = thinbit.json(*arguments)
    for key in ["prefill_tokens_per_s", "decode_tokens_per_s", "decode_gb_per_s", "load_ms"]:
        assert report[key] > 0
    assert report["peak_rss_bytes"] > report["file_bytes"]
    assert thinbit.json(*arguments, "--prompt", 0)["prefill_tokens_per_s"] is None
    assert thinbit.json(*arguments, "--generate", 0)["decode_tokens_per_s"] is None
    assert "2048" in thinbit.error(*arguments, "--prompt", 2000)


@pytest.mark.unsanitized
def test_the_profile_accounts_for_all_the_time(thinbit, small_model):
    report = thinbit.json("bench", small_model("llama"), "--profile")
    assert min(report["limits"].values()) > 0
    for *ops, total in report["profile"].values():
        assert {"Linear +residual", "Attention"} <= {row["op"] for row in ops}
        assert sum(row["ms"] for row in ops) == pytest.approx(total["ms"])
        assert total["arithmetic_share"] > 0


def test_the_default_threads_follow_the_affinity_mask(thinbit, small_model):
    report = thinbit.json("bench", small_model("llama"), prefix=["taskset", "-c", "0"])
    assert report["threads"] == 1
