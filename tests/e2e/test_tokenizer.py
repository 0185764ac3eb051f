"""`thinbit tokenize` against the `tokenizers` library."""

import functools
import itertools
import json
import os
import random
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from tokenizer_families import ENCODERS, FAMILIES, FRAGMENTS, precompiled, random_text
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors
from tokenizers import pre_tokenizers as pre

EVERY_CHARACTER = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
# Unicode has no letters, marks or numbers elsewhere.
ASSIGNED_PLANES = EVERY_CHARACTER[:0x33000] + EVERY_CHARACTER[0xDF800:0xDFA00]


@functools.cache
def family_json(name):
    return (FAMILIES | ENCODERS)[name]().to_str()


def family(name):
    return Tokenizer.from_str(family_json(name))


class Pair:
    """One tokenizer.json, loaded by both programs."""

    def __init__(self, thinbit, folder, text):
        self.thinbit, self.folder = thinbit, folder
        (folder / "tokenizer.json").write_bytes(text.encode())
        self.reference = Tokenizer.from_str(text)

    def encode(self, text, *flags):
        path = self.folder / "input.txt"
        path.write_bytes(text.encode())
        return self.thinbit.json("tokenize", self.folder, "--file", path, *flags)["token_ids"]

    def check(self, text, special=False):
        actual = self.encode(text, *["--add-special-tokens"] * special)
        expected = self.reference.encode(text, add_special_tokens=special).ids
        # pytest would take minutes to describe how two long lists differ.
        pairs = enumerate(itertools.zip_longest(actual, expected))
        at = next((index for index, (left, right) in pairs if left != right), 0)
        context = self.reference.decode(expected[max(at - 5, 0) : at + 5], False)
        assert actual[at : at + 5] == expected[at : at + 5], ascii(context)
        return actual

    def check_decoding(self, ids):
        result = self.thinbit.json("tokenize", self.folder, "--decode", ",".join(map(str, ids)))
        # The library itself fails to skip a special token that the normalizer has changed.
        added = self.reference.get_added_tokens_decoder()
        visible = [id for id in ids if id not in added or not added[id].special]
        assert result["text"] == self.reference.decode(visible)


@pytest.fixture
def load(thinbit, tmp_path):
    return lambda tokenizer: Pair(thinbit, tmp_path, tokenizer.to_str())


@pytest.fixture(params=[*FAMILIES, *ENCODERS, "real"])
def pair(request, thinbit, tmp_path):
    if request.param != "real":
        return Pair(thinbit, tmp_path, family_json(request.param))
    path = request.getfixturevalue("real_model") / "tokenizer.json"
    return Pair(thinbit, tmp_path, path.read_text(encoding="utf-8"))


def test_mixed_text(pair):
    pair.check(random_text(1, 20_000))


def test_the_ends_of_a_text(pair):
    for text in ["", " ", "a", " a ", "\na", "<s>a", "<s> a", "a</s>", "▁a", "\ufeffa\r\n"]:
        pair.check(text, special=True)


def test_evaluation_text(pair):
    if "THINBIT_EVAL_TEXT" not in os.environ:
        pytest.skip("THINBIT_EVAL_TEXT names no file")
    assert pair.check(Path(os.environ["THINBIT_EVAL_TEXT"]).read_bytes().decode())


def test_decoding(pair):
    for start in ["", " ", "  ", "<s>"]:
        pair.check_decoding(pair.check(start + random_text(2, 500)))


def test_decoding_bytes_that_are_not_utf8(load):
    pair = load(family("gpt2"))
    pair.check_decoding(random.Random(3).choices(range(256), k=20_000))


@pytest.mark.parametrize("unit", ["a", "A", " ", "7", "\n", "<"])
@pytest.mark.parametrize("name", ["smollm2", "llama3", "tekken", "gemma3"])
def test_a_megabyte_of_one_character(load, name, unit):
    """Quadratic time would pass the time limit of a run, and recursion the stack's."""
    pair = load(family(name))
    pair.check(unit * 20_000 + "x")
    text = unit * 1_000_000 + "x"
    assert pair.reference.decode(pair.encode(text)) == text


@pytest.mark.parametrize("unit", ["a", " ", "7", "\u0301"])
@pytest.mark.parametrize("name", ["mpnet", "albert"])
def test_a_megabyte_of_one_character_in_an_encoder(load, name, unit):
    load(family(name)).check(unit * (1_000_000 // len(unit.encode())) + "x")


def test_a_megabyte_of_combining_marks(load):
    load(family("qwen")).check("a" + "\u0301\u0323" * 250_000)


def test_nfc_of_every_mark_and_composite(load):
    marks = [f"a\u0345{c}\u0334" for c in EVERY_CHARACTER if unicodedata.combining(c)]
    composites = [c for c in EVERY_CHARACTER if not unicodedata.is_normalized("NFD", c)]
    parts = [unicodedata.normalize("NFD", c) for c in composites]
    load(family("qwen")).check(" ".join(marks + composites + parts))


@pytest.mark.parametrize(
    "members",
    [r"\s", *(rf"\p{{{name}}}" for name in ["L", "Lu", "Ll", "Lt", "Lm", "Lo", "M", "N"])],
)
def test_character_classes(load, members):
    """Regex libraries differ in their Unicode version, and in what they call a space."""
    tokenizer = family("gpt2")
    keep = pre.Split(Regex(f"[^{members}]+"), "removed")
    tokenizer.pre_tokenizer = pre.Sequence([keep, pre.ByteLevel(False, use_regex=False)])
    assert load(tokenizer).check("".join(ASSIGNED_PLANES))


@pytest.mark.parametrize(
    ("stage", "make"),
    [
        ("normalizer", normalizers.BertNormalizer),
        ("normalizer", normalizers.StripAccents),
        ("normalizer", normalizers.NFKC),
        ("normalizer", precompiled),
        ("pre_tokenizer", lambda: pre.Sequence([pre.BertPreTokenizer(), pre.Metaspace()])),
    ],
    ids=["bert", "accents", "nfkc", "precompiled", "words"],
)
def test_every_character_through_an_encoders_stage(load, stage, make):
    tokenizer = family("mistral")  # It has tokens for all bytes, so every change shows.
    setattr(tokenizer, stage, make())
    load(tokenizer).check("".join(ASSIGNED_PLANES))


@pytest.mark.parametrize(
    "normalizer",
    [
        normalizers.BertNormalizer(False, False, strip_accents=False, lowercase=True),
        normalizers.BertNormalizer(strip_accents=True, lowercase=False),
        normalizers.Sequence([normalizers.Strip(right=False), normalizers.Prepend("x")]),
        normalizers.Strip(left=False),
        normalizers.NFD(),
        normalizers.Replace("aa", ""),
        normalizers.Replace(Regex(r"\s+|e$"), "<>"),
    ],
)
def test_normalizer_options(load, normalizer):
    tokenizer = family("gpt2")
    tokenizer.normalizer = normalizer
    load(tokenizer).check(" <s>\u0130 " + random_text(12, 3000))


def test_unigram_breaks_ties_by_the_last_bit_of_a_score(load):
    """Cuts that differ only in their order have equal sums, but for rounding."""
    scores = random.Random(13)
    runs = [letter * count for letter in "abcdefgh" for count in (1, 2, 3)]
    pieces = [(run, float(np.float32(-scores.uniform(8, 12)))) for run in runs]
    tokenizer = Tokenizer(models.Unigram([("<unk>", 0.0), *pieces], 0))
    tokenizer.pre_tokenizer = pre.WhitespaceSplit()
    load(tokenizer).check(random_text(14, 5000, [*runs, " ", " ", " ", "?", "<unk>"]))


def test_word_piece_cleans_up_as_it_decodes(load):
    words = ["##a", "b", ".", "?", "!", ",", "'", "n't", "'m", "do not", "'s", "'ve", "'re", "' x"]
    tokenizer = Tokenizer(models.WordPiece({word: id for id, word in enumerate(words)}))
    for cleanup in [False, True]:
        tokenizer.decoder = decoders.WordPiece(cleanup=cleanup)
        load(tokenizer).check_decoding(list(range(len(words))) * 2)


@pytest.mark.parametrize("name", ["qwen", "llama2", "mistral"])
def test_added_token_flags(load, name):
    tokenizer = family(name)
    flags = ["lstrip", "rstrip", "single_word", "normalized", "special"]
    tokens = [
        AddedToken(f"e\u0301{number}x", **dict(zip(flags, values, strict=True)))
        for number, values in enumerate(itertools.product([False, True], repeat=len(flags)))
    ]
    tokenizer.add_tokens([*tokens, "jumps over", AddedToken("\n\n", normalized=False)])
    spellings = [token.content for token in tokens]
    composed = [unicodedata.normalize("NFC", text) for text in spellings]
    fragments = [*FRAGMENTS, *spellings, *composed, *[" "] * 30]
    pair = load(tokenizer)
    pair.check_decoding(pair.check(random_text(4, 3000, fragments)))
    pair.check(random_text(5, 30_000, fragments))


BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]


@pytest.mark.parametrize("behavior", BEHAVIORS)
@pytest.mark.parametrize("invert", [False, True])
def test_split_behaviors(load, behavior, invert):
    tokenizer = family("mistral")
    for pattern in [".", "e", Regex(r"\s|\d+"), Regex("a*"), Regex("^.|.$"), Regex(r"(?=e)")]:
        # The prefix makes every cut show in the ids.
        tokenizer.pre_tokenizer = pre.Sequence(
            [pre.Split(pattern, behavior, invert), pre.Metaspace(split=False)]
        )
        load(tokenizer).check(random_text(6, 1000))


@pytest.mark.parametrize("scheme", ["always", "first", "never"])
@pytest.mark.parametrize("split", [False, True])
def test_metaspace_options(load, scheme, split):
    tokenizer = family("mistral")
    tokenizer.pre_tokenizer = pre.Metaspace(prepend_scheme=scheme, split=split)
    tokenizer.decoder = decoders.Metaspace(prepend_scheme=scheme)
    pair = load(tokenizer)
    pair.check_decoding(pair.check("the " + random_text(7, 2000)))


def test_rarer_options(load):
    tokenizer = family("gpt2")
    tokenizer.pre_tokenizer = pre.Sequence([pre.Digits(), pre.ByteLevel(add_prefix_space=True)])
    tokenizer.decoder = None
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> <s> $A </s>", special_tokens=[("<s>", 5), ("</s>", 6)]
    )
    pair = load(tokenizer)
    pair.check_decoding(pair.check(random_text(8, 2000), special=True))


@pytest.mark.parametrize("unknown", [None, "<unk>"])
@pytest.mark.parametrize("fuse", [False, True])
def test_characters_without_a_token(load, unknown, fuse):
    vocabulary = {"<unk>": 0, "a": 1, "aa": 2, "<0xC3>": 3, "<0xA9>": 4}
    options = {"unk_token": unknown} if unknown else {}
    model = models.BPE(vocabulary, [("a", "a")], fuse_unk=fuse, byte_fallback=True, **options)
    load(Tokenizer(model)).check(random_text(9, 500, "aaéèz"))


def test_spellings_of_one_file(thinbit, tmp_path):
    document = json.loads(family_json("llama3"))
    pair = Pair(thinbit, tmp_path, json.dumps(document))
    text = random_text(10, 2000)
    expected = pair.check(text)
    document["model"]["merges"] = [" ".join(merge) for merge in document["model"]["merges"]]
    del document["model"]["type"]
    # Sorted keys put the merges before the vocabulary.
    saved = json.dumps(document, sort_keys=True, indent=2).replace("\n", "\r\n")
    (tmp_path / "tokenizer.json").write_bytes(saved.encode("utf-8-sig"))
    assert pair.encode(text) == expected


@pytest.mark.parametrize("name", ["bert", "xlm-roberta"])
def test_an_old_file_names_no_model_type(thinbit, tmp_path, name):
    document = json.loads(family_json(name))
    del document["model"]["type"]
    Pair(thinbit, tmp_path, json.dumps(document)).check(random_text(15, 500))


def test_saved_truncation_and_padding_are_ignored(load):
    tokenizer = family("gpt2")
    text = random_text(11, 100)
    expected = tokenizer.encode(text).ids
    tokenizer.enable_truncation(8)
    tokenizer.enable_padding(length=4096)
    assert load(tokenizer).encode(text) == expected


@pytest.mark.parametrize(
    ("stage", "component", "name"),
    [
        ("normalizer", normalizers.Sequence([normalizers.NFC(), normalizers.Nmt()]), "Nmt"),
        ("pre_tokenizer", pre.Whitespace(), "Whitespace"),
        ("pre_tokenizer", pre.Split(Regex(r"\w+"), "isolated"), r"'\w'"),
        ("decoder", decoders.CTC(), "CTC"),
        ("decoder", decoders.Strip(" ", left=1), "Strip"),
        ("model", models.Unigram([("a", 0.0)], 0, True), "byte_fallback"),
        ("model", models.WordLevel({"a": 0}, "a"), "WordLevel"),
        ("model", models.BPE({"a": 0}, [], dropout=0.5), "dropout"),
        ("model", models.BPE({"a": 0}, [], end_of_word_suffix="</w>"), "end_of_word_suffix"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unknown_components_are_refused_by_name(thinbit, load, stage, component, name):
    tokenizer = family("gpt2")
    setattr(tokenizer, stage, component)
    message = thinbit.error("tokenize", load(tokenizer).folder, "--text", "a")
    for part in ["tokenizer.json", name, "not supported"]:
        assert part in message


def test_bad_input_is_named(thinbit, load):
    folder = load(family("gpt2")).folder
    (folder / "latin1.txt").write_bytes("one\ncafé".encode("latin-1"))
    message = thinbit.error("tokenize", folder, "--file", folder / "latin1.txt")
    assert "not UTF-8: line 2 has the invalid byte 0xE9" in message
    assert "absent.txt" in thinbit.error("tokenize", folder, "--file", folder / "absent.txt")
    assert "outside the vocabulary" in thinbit.error("tokenize", folder, "--decode", "99999")
    assert "--text" in thinbit.error("tokenize", folder, status=2)
    (folder / "tokenizer.json").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "Git LFS" in thinbit.error("tokenize", folder, "--text", "a")


def test_plain_output_and_notes(thinbit, load):
    pair = load(family("gpt2"))
    text = "\ufeffthe\r\nfox"
    result = thinbit.run("tokenize", pair.folder, "--file", "/dev/stdin", stdin=text)
    assert result.stdout == " ".join(map(str, pair.reference.encode(text).ids)) + "\n"
    assert "byte order mark" in result.stderr
    assert "CRLF" in result.stderr
