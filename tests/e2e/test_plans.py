"""Precision plans, and the short ways to write one."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from checkpoints import kl_divergence, load, random_ids, reference_logits
from talker import write_talker
from tokenizers import Tokenizer

PROSE = Path(__file__).with_name("prose.txt")
INT8, INT6, INT4 = (f"A_INT8_W_INT{bits}" for bits in (8, 6, 4))
WIDE8, WIDE4 = "A_BF16_W_INT8", "A_BF16_W_INT4"
# For the small LFM2, whose layers are a convolution, attention and a convolution.
PACKAGE_PLAN = [
    *((f"group_{part}", layer, WIDE8) for part, layer in [("conv", 0), ("pre", 1), ("post", 1)]),
    *((f"single_{part}", layer, WIDE4) for part, layer in [("conv", 0), ("pre", 1), ("post", 1)]),
    ("group_conv", 2, WIDE8),
    ("single_conv", 2, WIDE4),
    *(("group_cache", position, WIDE8) for position in (0, 40, 80)),
    *(("single_cache", position, WIDE4) for position in (127, 255)),
    ("conv_post_final", 2, WIDE4),
]


@pytest.fixture
def write_plan(tmp_path):
    def write(entries, **options):
        path = tmp_path / "plan.json"
        listed = [dict(zip(["part", "idx", "precision"], each, strict=False)) for each in entries]
        path.write_text(json.dumps(listed, indent=2), **options)
        return path

    return write


def plan_of(thinbit, *arguments):
    entries = thinbit.json("inspect", *arguments)["plan"]
    return {(entry["part"], entry["idx"]): entry["precision"] for entry in entries}


@pytest.mark.parametrize("kind", ["llama", "lfm2"])
def test_generation_goes_on_from_the_state_that_the_prompts_weights_left(thinbit, tmp_path, kind):
    folder = write_talker(tmp_path, kind)
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(PROSE.read_text()).ids
    ids = torch.tensor([ids[:512]])
    model = load(folder)
    with torch.no_grad():
        model.get_input_embeddings().weight.copy_(model.get_input_embeddings().weight.bfloat16())
        cache = model(ids[:, :256], use_cache=True).past_key_values
        for weight in model.parameters():
            if weight.dim() == 2:
                weight.copy_(weight.bfloat16())
        steps = [model(ids[:, [i]], cache=cache).logits[0] for i in range(256, 511)]
    expected = torch.nn.functional.cross_entropy(torch.cat(steps), ids[0, 257:]).exp().item()

    def perplexity(prefill, decode):
        # The portable kernels multiply bf16 weights with f32 inputs.
        options = ["--prefill", prefill, "--decode", decode, "--kv", "f32", "--isa", "portable"]
        return thinbit.json("eval", folder, "--text", PROSE, "--chunks", 1, *options)["perplexity"]

    error = abs(perplexity("f32", "bf16") / expected - 1)
    assert error < 2e-6
    assert abs(perplexity("bf16", "bf16") / expected - 1) > 3 * error
    assert abs(perplexity("f32", "f32") / expected - 1) > 3 * error


def test_a_model_packages_plan_runs_as_written(thinbit, small_model, write_plan, isas):
    model, plan, ids = small_model("lfm2"), write_plan(PACKAGE_PLAN), random_ids(150)
    expected = {(part, index): precision for part, index, precision in PACKAGE_PLAN[:-1]}
    expected |= {("head", 0): WIDE4, ("embedding", 0): WIDE4}
    assert plan_of(thinbit, model, "--plan", plan) == expected
    fast = {key: precision.replace("BF16", "INT8") for key, precision in expected.items()}
    assert plan_of(thinbit, model, "--plan", plan, "--activations", "int8") == fast

    assert thinbit.json("inspect", model, "--plan", plan)["context"] == 256
    assert "context of 256" in thinbit.error("infer", model, "--plan", plan, *too_long(plan.parent))
    assert thinbit.json("inspect", model, "--plan", plan, "--context", 999)["context"] == 999
    for isa in isas:
        logits = thinbit.logits(model, ids, "--plan", plan, "--isa", isa)
        assert kl_divergence(reference_logits(model, ids), logits) < 0.05


def too_long(folder):
    np.save(folder / "ids.npy", random_ids(257))
    return ["--input", f"input_ids={folder}/ids.npy", "--output", folder]


def test_bf16_activations_are_closer_than_int8_to_the_weights_own_result(
    thinbit, small_model, isas, tmp_path
):
    compiled, ids = tmp_path / "model.thinbit", random_ids(100)
    thinbit.json("compile", small_model("llama"), "--precision", "int4", "-o", compiled)
    exact = thinbit.logits(compiled, ids, "--precision", "f32")
    for isa in isas:
        common = [compiled, ids, "--isa", isa, "--kv", "f32", "--activations"]
        wide = thinbit.logits(*common, "bf16")
        assert (
            kl_divergence(exact, wide) < kl_divergence(exact, thinbit.logits(*common, "int8")) / 5
        )
        assert np.array_equal(wide, thinbit.logits(*common, "bf16", "--chunk", 1, "--threads", 3))


def test_each_step_down_is_smaller_and_less_exact(thinbit, small_model, isas, tmp_path):
    model, ids, path = small_model("llama"), random_ids(100), tmp_path / "model.thinbit"
    reference, errors, sizes = reference_logits(model, ids), [], []
    for precision in ["int6", "int5", "int4", "int3", "int2", "ternary", "int1"]:
        report = thinbit.json("compile", model, "--precision", precision, "-o", path)
        exact = thinbit.logits(path, ids, "--precision", "f32")
        for isa in isas:
            assert kl_divergence(exact, thinbit.logits(path, ids, "--isa", isa)) < 5e-3, precision
        errors.append(kl_divergence(reference, exact))
        if precision != "ternary":
            sizes.append(report["file_bytes"])
    assert errors == sorted(errors)
    assert sizes == sorted(sizes, reverse=True)


def test_inspect_prints_a_plan_that_reads_back(thinbit, small_model, write_plan, tmp_path):
    model = small_model("lfm2")
    options = ["--plan", write_plan(PACKAGE_PLAN), "--rule", "pre=f32", "--rule", "head=int6"]
    report = thinbit.json("inspect", model, *options)
    printed = thinbit.run("inspect", model, *options).stdout.split("\nplan\n")[1]
    for text in [printed, json.dumps(report), json.dumps(report["plan"][::-1])]:
        (tmp_path / "again.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
        assert thinbit.json("inspect", model, "--plan", tmp_path / "again.json") == report


def test_short_forms_and_what_a_plan_leaves_out(thinbit, small_model, write_plan):
    def unusual(*options):
        plan = plan_of(thinbit, small_model("llama"), *options)
        assert len(plan) == 3 * 4 + 2
        return {key: precision for key, precision in plan.items() if precision != INT8}

    ends = [("embedding", 0), ("head", 0)]
    single = [(f"single_{part}", layer) for part in ("pre", "post") for layer in range(3)]
    assert unusual() == {}
    mixed = dict.fromkeys(single, INT4) | dict.fromkeys(ends, INT6)
    assert unusual("--prefill", "int8", "--decode", "int4") == mixed
    assert unusual("--precision", "int4", "--prefill", "int8") == mixed
    rules = ["--rule", "decode:0-1,2=int4", "--rule", "single_pre=int8", "--rule", "post:1=BF16"]
    assert unusual(*rules) == {
        ("single_post", 0): INT4,
        ("group_post", 1): "BF16",
        ("single_post", 1): "BF16",
        ("single_post", 2): INT4,
    }
    last = ("single_post", 2)
    assert unusual("--plan", write_plan([(*last, INT4)])) == dict.fromkeys([last, *ends], INT4)
    assert unusual("--plan", write_plan([(*last, INT4), ("head", 0, INT8)])) == {last: INT4}


def test_the_phases_share_the_weights_that_agree(thinbit, small_model):
    def size(*options):
        return thinbit.json("inspect", small_model("qwen3"), *options)["file_bytes"]

    alone = size("--precision", "int4")
    assert size("--prefill", WIDE4, "--decode", "int4") == alone
    assert (
        alone < size("--precision", "int4", "--rule", "prefill:1=int8") < size("--decode", "int4")
    )
    assert alone < size("--precision", "int4", "--rule", "embedding=int5")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (("group_conv", 3, INT8), "no layer 3"),
        (("single_pre", 0, INT8), "layer 0 is a convolution layer"),
        (("single_conv", 1, INT8), "layer 1 is an attention layer"),
        (("conv_post_final", 0, WIDE4), "needs the last layer, 2"),
        (("group_conv", 0, "A_BF16_W_INT9"), "no precision 'A_BF16_W_INT9'"),
        (("group_mlp", 0, INT8), "no part 'group_mlp'"),
        (("group_conv", -1, INT8), '"idx"'),
        (("group_conv", 0.5, INT8), '"idx"'),
        (("group_conv", 0), '"precision"'),
        (("group_pre", 1, INT4), "entry 2"),
        (("head", 0, INT8), "entry 14"),
        (("group_cache", 130, WIDE8), "lead to 120"),
        (("single_cache", 400, WIDE4), "lead to 383"),
        (("single_cache", 2048, WIDE4), "context of 2048"),
    ],
)
def test_a_bad_entry_is_refused_by_its_number(thinbit, small_model, write_plan, entry, cause):
    message = thinbit.error(
        "inspect", small_model("lfm2"), "--plan", write_plan([*PACKAGE_PLAN, entry])
    )
    assert "plan.json, entry 15: " in message
    assert cause in message


def test_a_group_outside_the_plans_context_is_refused(thinbit, small_model, write_plan):
    entries = [("single_cache", 63, INT8), ("group_cache", 0, INT8), ("group_cache", 64, INT8)]
    assert "entry 3" in thinbit.error("inspect", small_model("lfm2"), "--plan", write_plan(entries))


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("decode", "PART=PRECISION"),
        ("decode:0-3=int4", "no layer 3"),
        ("decode:2-1=int4", "backwards"),
        ("decode:1,=int4", "such as 0-3,7"),
        ("conv:1=int4", "covers nothing"),
        ("head:0=int4", "covers nothing"),
        ("decode=int9", "no precision"),
    ],
)
def test_a_bad_rule_is_refused(thinbit, small_model, rule, cause):
    message = thinbit.error("inspect", small_model("lfm2"), "--rule", rule)
    assert f"'{rule}'" in message
    assert cause in message
