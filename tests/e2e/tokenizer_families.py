"""Small tokenizers, trained by `tokenizers`, with the pipelines of real model families."""

import json
import random

from sentencepiece import SentencePieceNormalizer, sentencepiece_model_pb2
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN_PATTERN = LLAMA3_PATTERN.replace("{1,3}", "")
UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
TEKKEN_PATTERN = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+|[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

SPECIAL = ["<unk>", "<s>", "</s>", "<|im_end|>"]

# Texts on which tokenizers go wrong. They are also what the vocabularies are trained on.
WORDS = """
    the The THE quick brown fox jumps over lazy dog camelCaseWord HTTPServer aaaaaaa
    it's IT'S we'RE I'll they'Ve he'd I'm don't o'\u017f '' ... !? // -> _ x_y / <0x41>
    0 7 12 345 6789 3.14159 1,000,000 \u0663\u0664 \u00b2 \u00bd \u2167
    caf\u00e9 cafe\u0301 A\u030a \u212b q\u0307\u0323 \u0344 \u0338 \ufb01 \u01c5
    你好 世界 日本語 한국어 \u1112\u1161\u11ab 하\u11a7 привет مرحبا हिन्दी \u0958 ไทย
    😀 👍🏽 👩\u200d💻 🇩🇪 \U0001fae8 \U00031350 \ufffd \ufeff \u2581 \u2581\u2581 Ġ
"""
FRAGMENTS = [
    *WORDS.split(),
    *[" ", " ", " ", " ", "  ", "     ", "\t", "\n", "\n\n", " \n ", "\r\n", "\r", "\x0b"],
    *["\0", "\x1c", "\x7f", "\x85", "\xa0", "\u180e", "\u2003", "\u200b", "\u2028", "\u3000"],
]
ADDED_FRAGMENTS = [*SPECIAL, "<|im_", "<think>", "<unused1>", "<unused12>", "<unused", "<", ">"]


def random_text(seed, count, fragments=(*FRAGMENTS, *ADDED_FRAGMENTS)):
    return "".join(random.Random(seed).choices(fragments, k=count))


def corpus():
    return [random_text(seed, 50, FRAGMENTS) for seed in range(300)]


def byte_level(pre_tokenizer, normalizer=None, ignore_merges=False, bos=False):
    tokenizer = Tokenizer(models.BPE(ignore_merges=ignore_merges))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1200, initial_alphabet=pre.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator(corpus(), trainer)
    if ignore_merges:
        # Llama 3 has words that no merge leads to.
        document = json.loads(tokenizer.to_str())
        del document["model"]["merges"][100::3]
        tokenizer = Tokenizer.from_str(json.dumps(document))
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.add_tokens([AddedToken("<think>", normalized=False)])
    if bos:
        tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), add_bos(tokenizer)])
    return tokenizer


def split_by(pattern):
    split = pre.Split(Regex(pattern), "isolated")
    return pre.Sequence([split, pre.ByteLevel(add_prefix_space=False, use_regex=False)])


def add_bos(tokenizer):
    bos = ("<s>", tokenizer.token_to_id("<s>"))
    return processors.TemplateProcessing(single="<s> $A", special_tokens=[bos])


def sentencepiece(normalizer=None, pre_tokenizer=None, strip=True):
    trained = Tokenizer(models.BPE())
    trained.normalizer = norm.Replace(" ", "▁")
    trainer = trainers.BpeTrainer(
        vocab_size=1000,
        limit_alphabet=80,  # The other characters fall back to bytes.
        special_tokens=[*SPECIAL, *(f"<0x{byte:02X}>" for byte in range(256))],
        show_progress=False,
    )
    trained.train_from_iterator(corpus(), trainer)
    model = json.loads(trained.to_str())["model"]
    merges = [tuple(pair) for pair in model["merges"]]
    tokenizer = Tokenizer(
        models.BPE(model["vocab"], merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    )
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.post_processor = add_bos(tokenizer)
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence(steps + [decoders.Strip(" ", left=1)] * strip)
    return tokenizer


def lfm2():
    tokenizer = byte_level(split_by(LLAMA3_PATTERN), bos=True)
    tokenizer.decoder = decoders.Sequence([decoders.ByteLevel()])
    tokenizer.add_tokens(["quick", "brown fox"])
    return tokenizer


def gemma3():
    tokenizer = sentencepiece(
        norm.Replace(" ", "▁"), pre.Split(" ", "merged_with_previous"), strip=False
    )
    runs = [character * count for character in "\n\t▁" for count in range(2, 32)]
    unused = [f"<unused{number}>" for number in range(6242)]
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ["\n", *runs, *unused]])
    return tokenizer


def word_piece(lowercase, post_processor):
    tokenizer = Tokenizer(models.WordPiece(unk_token="<unk>"))
    tokenizer.normalizer = norm.BertNormalizer(lowercase=lowercase)
    tokenizer.pre_tokenizer = pre.BertPreTokenizer()
    tokenizer.post_processor = post_processor(("</s>", 2), ("<s>", 1))
    tokenizer.decoder = decoders.WordPiece()
    trainer = trainers.WordPieceTrainer(
        vocab_size=600, limit_alphabet=80, special_tokens=SPECIAL, show_progress=False
    )
    tokenizer.train_from_iterator(corpus(), trainer)
    return tokenizer


def precompiled():
    rules = SentencePieceNormalizer(rule_name="nmt_nfkc").serialized_model_proto()
    model = sentencepiece_model_pb2.ModelProto.FromString(rules)
    return norm.Precompiled(model.normalizer_spec.precompiled_charsmap)


def unigram(normalizers, pre_tokenizers):
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.normalizer = norm.Sequence(normalizers)
    tokenizer.pre_tokenizer = pre.Sequence(pre_tokenizers)
    tokenizer.decoder = decoders.Metaspace()
    trainer = trainers.UnigramTrainer(
        vocab_size=500, unk_token="<unk>", special_tokens=SPECIAL, show_progress=False
    )
    # The characters that it does not see are unknown.
    seen = [random_text(seed, 50, FRAGMENTS[::2]) for seed in range(100)]
    tokenizer.train_from_iterator(seen, trainer)
    tokenizer.post_processor = add_bos(tokenizer)
    return tokenizer


def albert():
    quotes = [norm.Replace("``", '"'), norm.Replace("''", '"')]
    letters = [norm.NFKD(), norm.StripAccents(), norm.Lowercase(), precompiled()]
    spaces = [norm.Strip(), norm.Replace(Regex(" {2,}"), " ")]
    return unigram(quotes + letters + spaces, [pre.Metaspace()])


ENCODERS = {
    "bert": lambda: word_piece(False, processors.BertProcessing),
    "mpnet": lambda: word_piece(True, processors.RobertaProcessing),
    "xlm-roberta": lambda: unigram([precompiled()], [pre.WhitespaceSplit(), pre.Metaspace()]),
    "albert": albert,
}

FAMILIES = {
    "gpt2": lambda: byte_level(pre.ByteLevel(add_prefix_space=False)),
    "smollm2": lambda: byte_level(
        pre.Sequence([pre.Digits(individual_digits=True), pre.ByteLevel(add_prefix_space=False)])
    ),
    "llama3": lambda: byte_level(split_by(LLAMA3_PATTERN), ignore_merges=True, bos=True),
    "qwen": lambda: byte_level(split_by(QWEN_PATTERN), norm.NFC()),
    "lfm2": lfm2,
    "tekken": lambda: byte_level(split_by(TEKKEN_PATTERN), ignore_merges=True, bos=True),
    "llama2": lambda: sentencepiece(norm.Sequence([norm.Prepend("▁"), norm.Replace(" ", "▁")])),
    "mistral": lambda: sentencepiece(None, pre.Metaspace(prepend_scheme="first", split=False)),
    "gemma3": gemma3,
}
