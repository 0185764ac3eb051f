"""A random model with a chat template and a tokenizer of single bytes."""

from checkpoints import edit_json, write_checkpoint
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}{{ m.role[0] }}:{{ m.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}a:{% endif %}"
)


def write_talker(folder, kind):
    """It has no end token, so it talks until it is stopped."""
    spellings = ["<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({each: i for i, each in enumerate(spellings)}, []))
    tokenizer.add_special_tokens(spellings[:2])
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    settings = {"vocab_size": len(spellings), "max_position_embeddings": 100_000}
    write_checkpoint(folder, kind, eos_token_id=None, tie_word_embeddings=False, **settings)
    tokenizer.save(str(folder / "tokenizer.json"))
    edit_json(folder / "tokenizer_config.json", chat_template=TEMPLATE, bos_token="<s>")
    return folder
