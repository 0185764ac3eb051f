"""A trained model, whose outlier channels no random one has."""

from pathlib import Path

import numpy as np
import pytest
import torch
from checkpoints import kl_divergence, load, reference_logits
from conftest import REAL_MODEL
from transformers import AutoTokenizer

pytestmark = pytest.mark.unsanitized

PROSE = Path(__file__).with_name("prose.txt")


@pytest.fixture(scope="module")
def window(real_model):
    """The first 512 ids of the text, and transformers' logits for them."""
    ids = np.array([AutoTokenizer.from_pretrained(real_model).encode(PROSE.read_text())[:512]])
    assert ids.shape == (1, 512)
    return ids, reference_logits(real_model, ids)


def test_f32_logits_equal_those_of_transformers(thinbit, real_model, window):
    ids, reference = window
    assert np.abs(thinbit.logits(real_model, ids, "--precision", "f32") - reference).max() < 1e-3


def test_the_default_precision_is_close_on_every_instruction_set(thinbit, real_model, window, isas):
    ids, reference = window
    for isa in isas:
        assert kl_divergence(reference, thinbit.logits(real_model, ids, "--isa", isa)) < 0.01, isa


def test_threads_and_chunks_change_no_bit(thinbit, real_model, window):
    ids = window[0][:, :330]
    results = {
        thinbit.logits(real_model, ids, "--threads", threads, "--chunk", chunk).tobytes()
        for threads, chunk in [(1, 320), (2, 1), (3, 7)]
    }
    assert len(results) == 1


def test_eval_agrees_with_pytorch(thinbit, real_model, window, tmp_path):
    ids, reference = window
    logits = thinbit.logits(real_model, ids, "--precision", "int4")[0, 256:511]
    reference = reference[0, 256:511]
    loss = torch.nn.functional.cross_entropy(torch.tensor(logits), torch.tensor(ids[0, 257:]))

    saved_on_windows = tmp_path / "prose.txt"
    saved_on_windows.write_text(PROSE.read_text(), encoding="utf-8-sig", newline="\r\n")
    arguments = ["--reference", real_model, "--text", saved_on_windows, "--precision", "int4"]
    report = thinbit.json("eval", real_model, *arguments)
    assert report["perplexity"] == pytest.approx(loss.exp().item(), 1e-4)
    assert report["kl_divergence"] == pytest.approx(kl_divergence(reference, logits), 1e-3)
    assert report["same_top"] == np.mean(logits.argmax(-1) == reference.argmax(-1))


def test_a_greedy_answer_is_that_of_transformers(thinbit, real_model):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi!"}]
    tokenizer = AutoTokenizer.from_pretrained(real_model)
    prompt = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt"
    )
    length = prompt["input_ids"].shape[1]
    expected = load(real_model).generate(**prompt, max_new_tokens=40)[0, length:].tolist()

    arguments = ["--system", "Be brief.", "--max-tokens", 40, "--precision", "f32"]
    answer = thinbit.json("run", real_model, "Hi!", *arguments)
    assert (answer["prompt_tokens"], answer["token_ids"]) == (length, expected)
    assert answer["text"] == tokenizer.decode(expected, skip_special_tokens=True)


def test_the_first_command_of_the_readme(thinbit, real_model):
    result = thinbit.run("run", REAL_MODEL, "Why is the sky blue?", "--max-tokens", 100)
    assert result.returncode == 0, result.stderr
    assert "scatter" in result.stdout
