"""The vocabularies of GGUF files, against `tokenizers` and `sentencepiece`."""

import functools
import io
import json
import math

import pytest
import sentencepiece
from checkpoints import load
from gguf import TokenType
from gguf_files import convert, write_gguf
from talker import TEMPLATE, write_talker
from tokenizer_families import FAMILIES, FRAGMENTS, corpus, random_text
from tokenizers import Tokenizer


@functools.cache
def family(name):
    return FAMILIES[name]()


def keys_of(tokenizer, **keys):
    """What llama.cpp's converter keeps of a tokenizer.json."""
    added = tokenizer.get_added_tokens_decoder()
    ids = range(tokenizer.get_vocab_size())
    types = {id: TokenType.CONTROL if added[id].special else TokenType.USER_DEFINED for id in added}
    return {
        "model": "gpt2",
        "tokens": [*map(tokenizer.id_to_token, ids), "[PAD1]"],
        "token_type": [*(types.get(id, TokenType.NORMAL) for id in ids), TokenType.UNUSED],
        "merges": [" ".join(pair) for pair in json.loads(tokenizer.to_str())["model"]["merges"]],
        "bos_token_id": tokenizer.token_to_id("<s>"),
        "eos_token_id": tokenizer.token_to_id("</s>"),
        **keys,
    }


def trained_keys(model, user_pieces):
    ids = range(model.vocab_size())
    tests = {
        TokenType.UNKNOWN: model.is_unknown,
        TokenType.CONTROL: model.is_control,
        TokenType.BYTE: model.is_byte,
        TokenType.USER_DEFINED: lambda id: model.id_to_piece(id) in user_pieces,
        TokenType.NORMAL: lambda _: True,
    }
    return {
        "model": "llama",
        "tokens": [model.id_to_piece(id) for id in ids],
        "scores": [model.get_score(id) for id in ids],
        "token_type": [next(type for type, test in tests.items() if test(id)) for id in ids],
    }


def train(**options):
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus()),
        model_writer=proto,
        model_type="bpe",
        vocab_size=900,
        byte_fallback=True,
        character_coverage=0.98,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return proto.getvalue()


def in_full(keys):
    return {key if "." in key else f"tokenizer.ggml.{key}": value for key, value in keys.items()}


class Vocabulary:
    """A GGUF file without tensors."""

    def __init__(self, thinbit, folder, keys):
        self.thinbit, self.input = thinbit, folder / "input"
        self.path = write_gguf(folder / "vocab.gguf", "llama", in_full(keys), {})

    def encode(self, text, *flags):
        self.input.write_bytes(text.encode())
        return self.thinbit.json("tokenize", self.path, "--file", self.input, *flags)["token_ids"]

    def decode(self, ids):
        return self.thinbit.json("tokenize", self.path, "--decode", ",".join(map(str, ids)))["text"]

    def chat(self, **request):
        self.input.write_text(json.dumps(request))
        return self.thinbit.json("tokenize", self.path, "--chat", self.input)

    def check(self, reference):
        for text in [random_text(1, 3000), "", " a", "<s> a</s>a"]:
            expected = reference.encode(text).ids
            assert self.encode(text, "--add-special-tokens") == expected
        ids = reference.encode(random_text(2, 300)).ids
        assert self.decode(ids) == reference.decode(ids)


@pytest.fixture
def write(thinbit, tmp_path):
    return lambda keys: Vocabulary(thinbit, tmp_path, keys)


@pytest.mark.parametrize(
    ("name", "pre"),
    [
        ("gpt2", "gpt-2"),
        ("smollm2", "smollm"),
        ("llama3", "llama-bpe"),
        ("qwen", "qwen2"),
        ("lfm2", "lfm2"),
        ("tekken", "tekken"),
    ],
)
def test_byte_level_families(write, name, pre):
    write(keys_of(family(name), pre=pre)).check(family(name))


def test_bitnet_has_llama3s_vocabulary_without_saying_so(write):
    keys = keys_of(family("llama3"), bos_token_id=128000)
    padding = 128001 - len(keys["tokens"])
    keys["tokens"] += [f"<|reserved_{number}|>" for number in range(padding)]
    keys["token_type"] += [TokenType.CONTROL] * padding
    vocabulary, text = write(keys | {"general.architecture": "bitnet-b1.58"}), random_text(1, 3000)
    expected = family("llama3").encode(text, add_special_tokens=False).ids
    assert vocabulary.encode(text, "--add-special-tokens") == [128000, *expected]


def test_a_real_vocabulary(write, real_model):
    tokenizer = Tokenizer.from_file(str(real_model / "tokenizer.json"))
    write(keys_of(tokenizer, pre="smollm")).check(tokenizer)


@pytest.mark.parametrize(
    ("name", "keys"),
    [("llama2", {}), ("mistral", {"tokenizer.ggml.metaspace.prepend_scheme": "first"})],
)
def test_listed_merges_stand_in_for_scores_that_are_all_equal(write, name, keys):
    scores = [-1000.0] * (family(name).get_vocab_size() + 1)
    write(keys_of(family(name), model="llama", scores=scores, **keys)).check(family(name))


@pytest.mark.parametrize("prefix", [True, False])
def test_sentencepiece(write, prefix):
    """Without the prefix it is like Gemma's, whose converter respells the runs of spaces."""
    user_pieces = [] if prefix else ["<think>", "\n\n", "▁" * 12, "▁" * 13]
    proto = train(add_dummy_prefix=prefix, user_defined_symbols=user_pieces)
    model = sentencepiece.SentencePieceProcessor(model_proto=proto)
    keys = trained_keys(model, user_pieces)
    if not prefix:
        keys["tokens"][model.piece_to_id("▁" * 13)] = " " * 13
    vocabulary = write({**keys, "add_space_prefix": None if prefix else False})
    long_text = random_text(3, 5000, [*FRAGMENTS, "<think>", " " * 12, " " * 30])
    for text in [long_text, "", " ", " a", "\n\n\na"]:
        ids = vocabulary.encode(text, "--add-special-tokens")
        assert ids == model.encode(text, add_bos=True)
        assert vocabulary.decode(ids) == model.decode(ids)
    without_scores = write({**keys, "add_space_prefix": prefix, "scores": None})
    assert without_scores.encode(long_text) == model.encode(long_text)


def test_equal_scores_merge_from_the_left(write):
    tokens = ["<unk>", "<s>", "</s>", "a", "b", "c", "bc", "ab"]
    keys = {"model": "llama", "tokens": tokens, "add_space_prefix": False}
    assert write({**keys, "scores": [0.0] * 6 + [-1.0, -1.0]}).encode("abc") == [7, 5]
    assert write({**keys, "scores": [0.0] * 6 + [-1.0, -2.0]}).encode("abc") == [3, 6]


def test_the_file_overrides_its_family(write):
    tokenizer = family("llama3")
    keys = keys_of(tokenizer, pre="llama-bpe", add_bos_token=False, add_eos_token=True)
    vocabulary = write({**keys, "tokenizer.ggml.normalizer.nfc": True})
    expected = tokenizer.encode("caf\u00e9</s>", add_special_tokens=False).ids
    assert vocabulary.encode("cafe\u0301", "--add-special-tokens") == expected


def test_chat_templates(write):
    tokenizer = family("llama3")
    templates = {
        "tokenizer.chat_template": "{{ bos_token + messages[0].content + eos_token }}",
        "tokenizer.chat_template.tool_use": "tools",
    }
    vocabulary = write(keys_of(tokenizer, pre="llama-bpe", padding_token_id=99999, **templates))
    messages = [{"role": "user", "content": "a</s>"}]
    result = vocabulary.chat(messages=messages)
    assert result["text"] == "<s>a</s></s>"
    ends = [tokenizer.token_to_id("<s>"), tokenizer.token_to_id("</s>")]
    assert [id for id in result["token_ids"] if id in ends] == ends
    assert vocabulary.chat(messages=messages, tools=[{"name": "a"}])["text"] == "tools"


@pytest.fixture(scope="module")
def talker(tmp_path_factory):
    """A random model's folder, the keys of its tokenizer, and a function that writes it as GGUF."""
    folder = write_talker(tmp_path_factory.mktemp("talker"), "llama")
    keys = keys_of(Tokenizer.from_file(str(folder / "tokenizer.json")), pre="gpt-2")
    keys |= {"tokens": keys["tokens"][:-1], "eos_token_id": None, "merges": ["#version: 0.2"]}
    keys |= {"tokenizer.chat_template": TEMPLATE}
    model = load(folder)
    return folder, keys, lambda changes: convert(folder / "m.gguf", model, in_full(keys | changes))


def answer(thinbit, model, *flags):
    flags = ["--max-tokens", 40, "--seed", 1, "--precision", "f32", *flags]
    return thinbit.json("run", model, "Hi", *flags)["token_ids"]


def test_end_tokens(thinbit, talker):
    _, keys, write = talker
    no_end = {"tokens": ["<s>", "<other>", *keys["tokens"][2:]]}
    ids = answer(thinbit, write(no_end))
    end = next(id for id in ids[3:] if keys["tokens"][id] not in "<s>/u:Hia")
    ended = ids[: ids.index(end) + 1]
    assert len(ended) < len(ids)
    for role in ["eos", "eot", "eom"]:
        assert answer(thinbit, write(no_end | {f"{role}_token_id": end})) == ended
    for spelling, expected in [("<|im_end|>", ended), ("</s>", ids)]:
        tokens = [spelling if id == end else text for id, text in enumerate(no_end["tokens"])]
        assert answer(thinbit, write({"tokens": tokens})) == expected


def test_sampling_defaults(thinbit, talker):
    folder, _, write = talker
    greedy = answer(thinbit, write({}))
    assert greedy == answer(thinbit, folder)
    sampled = answer(thinbit, write({"general.sampling.temp": 2.0}))
    assert greedy != sampled == answer(thinbit, folder, "--temperature", 2)
    for key, value in [("top_k", 1), ("top_p", 0.0), ("min_p", 1.0)]:
        keys = {"general.sampling.temp": 2.0, f"general.sampling.{key}": value}
        assert answer(thinbit, write(keys)) == greedy
    assert answer(thinbit, write({"general.sampling.penalty_repeat": 3.0})) != greedy


def test_a_compiled_file_keeps_the_tokenizer(thinbit, talker, tmp_path):
    folder, _, write = talker
    compiled = tmp_path / "m.thinbit"
    (request := tmp_path / "chat.json").write_text('{"messages": [{"role": "u", "content": "é"}]}')
    expected = thinbit.json("tokenize", folder, "--chat", request)
    for source in [folder, write({})]:
        thinbit.json("compile", source, "-o", compiled)
        assert thinbit.json("tokenize", compiled, "--chat", request) == expected
    assert "'novel'" in thinbit.error("compile", write({"pre": "novel"}), "-o", compiled)
    thinbit.json("compile", write({"model": "no_vocab"}), "-o", compiled)
    assert "has no tokenizer" in thinbit.error("run", compiled, "Hi")


SCORED = {"model": "llama", "tokens": ["<unk>", "<s>", "</s>"], "token_type": None}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": None}, "has no tokenizer"),
        ({"model": "none"}, "has no tokenizer"),
        ({"model": "no_vocab"}, "has no tokenizer"),
        ({"model": "bert"}, "'bert' is not supported"),
        ({"pre": "novel"}, "'novel' is not supported"),
        ({"pre": None}, "convert the model again"),
        ({"tokenizer.ggml.normalizer.lowercase": True}, "lowercase is not supported"),
        ({"tokens": None}, "tokens must hold from 1"),
        ({"tokens": ["a", "a", "b"]}, "the token 'a' twice"),
        ({"tokens": [b"a", b"b", b"\xff"], "token_type": [1, 1, 3]}, "token 2 of"),
        ({"token_type": [1]}, "1 entries for 3 tokens"),
        ({"token_type": [1, 1, 7]}, "unknown type 7"),
        ({"merges": None}, "merges is missing"),
        ({"merges": ["ab"]}, "is not two tokens"),
        ({"merges": ["b a"]}, "needs the token 'ba'"),
        ({"bos_token_id": 3}, "bos_token_id is 3, but there are 3 tokens"),
        ({"add_bos_token": True}, "no token is named"),
        ({**SCORED, "scores": [0.0, 1.0]}, "a number for each"),
        ({**SCORED, "scores": [0.0, 1.0, math.nan]}, "a number for each"),
        ({**SCORED, "tokens": ["a", "b", "c" * 1025], "merges": None}, "the limit is 1024"),
    ],
)
def test_faults_are_named(thinbit, write, keys, message):
    good = {"model": "gpt2", "pre": "gpt-2", "tokens": ["a", "b", "ab"], "merges": ["a b"]}
    keys = {**good, **keys}
    error = thinbit.error("tokenize", write(keys).path, "--text", "a")
    assert "vocab.gguf" in error
    assert message in error
