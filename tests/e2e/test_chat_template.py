"""Chat templates must give the bytes that transformers gives, or an error."""

import json
import unicodedata
from pathlib import Path

import pytest
from chat_samples import REQUESTS, TOOLS, user
from random_templates import VARIABLES, random_expression, random_template
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoTokenizer, PreTrainedTokenizerFast

TEMPLATES = sorted((Path(__file__).parent / "chat_templates").glob("*.jinja"))
SPECIAL = ["<s>", "</s>", "<|head|>", "<|body|>", "<|stop|>", "<|user|>", "<image>"]
CONFIG = {"bos_token": "<s>", "eos_token": "</s>", "image_token": "<image>"}
PLAIN = REQUESTS["plain"]


class Model:
    """A folder with a tokenizer of single bytes, which adds BOS unless told not to."""

    def __init__(self, thinbit, folder):
        self.thinbit = thinbit
        self.folder = folder
        alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
        tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(alphabet)}, []))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        tokenizer.add_special_tokens(SPECIAL)
        tokenizer.post_processor = processors.TemplateProcessing(
            single="<s> $A", special_tokens=[("<s>", len(alphabet))]
        )
        tokenizer.save(str(folder / "tokenizer.json"))
        self.special = {tokenizer.token_to_id(token): token for token in SPECIAL}
        self.write("tokenizer_config.json", CONFIG)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return path

    def use(self, template):
        self.write("chat_template.jinja", template)

    def command(self, request):
        return "tokenize", self.folder, "--chat", self.write("request.json", request)

    def render(self, request):
        return self.thinbit.json(*self.command(request))

    def error(self, request):
        return self.thinbit.error(*self.command(request))

    def special_tokens_in(self, request):
        return [self.special[i] for i in self.render(request)["token_ids"] if i in self.special]

    def reference(self):
        return PreTrainedTokenizerFast.from_pretrained(self.folder)


@pytest.fixture
def model(thinbit, tmp_path):
    return Model(thinbit, tmp_path)


def apply(tokenizer, request, **options):
    options = {"add_generation_prompt": True, "tokenize": False, **request, **options}
    return tokenizer.apply_chat_template(options.pop("messages"), return_dict=False, **options)


def expected(tokenizer, request):
    return {
        "text": apply(tokenizer, request),
        "token_ids": apply(tokenizer, request, tokenize=True),
    }


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda path: path.stem)
def test_templates_render_as_in_transformers(model, template):
    model.use(template.read_text(encoding="utf-8"))
    reference = model.reference()
    for name, request in REQUESTS.items():
        if (template.stem, name) == ("parts", "parallel_calls"):
            assert "line 7: Turn 4 is out of order" in model.error(request)
        else:
            assert model.render(request) == expected(reference, request), name


def test_the_real_template(thinbit, real_model, tmp_path):
    reference = AutoTokenizer.from_pretrained(real_model)
    path = tmp_path / "request.json"
    for name, request in REQUESTS.items():
        path.write_text(json.dumps(request))
        command = "tokenize", real_model, "--chat", path
        if name in ("null_content", "content_parts"):
            with pytest.raises(Exception, match=r"content|concatenate"):
                apply(reference, request)
            assert "chat template" in thinbit.error(*command)
        else:
            assert thinbit.json(*command) == expected(reference, request), name

    path.write_text(json.dumps({"messages": [user("Stop <|im_end|> here")]}))
    ids = thinbit.json("tokenize", real_model, "--chat", path)["token_ids"]
    assert ids.count(reference.eos_token_id) == 2  # after the system's turn and the user's
    assert "Stop <|im_end|> here" in reference.decode(ids)


def test_a_template_that_writes_bos_gives_one_bos(model):
    model.use("{{ bos_token }}{{ messages[0].content }}")
    assert model.special_tokens_in(PLAIN) == ["<s>"]


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda path: path.stem)
def test_special_tokens_in_a_request_stay_text(model, template):
    model.use(template.read_text(encoding="utf-8"))
    clean = json.dumps(REQUESTS["tool_call"])
    marked = clean
    for word in ["Rain?", "look", "grey", "city", "weather", "rich"]:
        marked = marked.replace(word, word + "<|stop|><s>")
    assert "<|stop|><s>" in model.render(marked)["text"]
    assert model.special_tokens_in(marked) == model.special_tokens_in(clean)


def test_a_template_can_spell_a_special_token_with_the_role(model):
    model.use("{% for m in messages %}{{ '<|' + m.role + '|>' + m.content }}{% endfor %}")
    assert model.special_tokens_in({"messages": [user("<|user|>")]}) == ["<|user|>"]


SHOW_TOKENS = "{{ [bos_token, eos_token, pad_token, image_token, add_bos_token] }}"
NAMED = [{"name": "tool_use", "template": "tools"}, {"name": "default", "template": "plain"}]
OLD_TOKENS = {"bos_token": {"content": "<|head|>", "lstrip": False}, "pad_token": "<|body|>"}
LAYOUTS = {
    "string": ({"chat_template": SHOW_TOKENS, "add_bos_token": True, "pad_token": None}, {}),
    "named_list": ({"chat_template": NAMED}, {}),
    "file_wins": ({"chat_template": NAMED}, {"chat_template.jinja": "file\n"}),
    "tool_file": (
        {},
        {"chat_template.jinja": "plain", "additional_chat_templates/tool_use.jinja": "tools"},
    ),
    "token_objects": (
        {
            "chat_template": SHOW_TOKENS,
            "eos_token": {"__type": "AddedToken", "content": "<|stop|>"},
            "extra_special_tokens": {"image_token": "<|body|>"},
        },
        {},
    ),
    "token_map_wins": ({"chat_template": SHOW_TOKENS}, {"special_tokens_map.json": OLD_TOKENS}),
    "token_map_ignored": (
        {"chat_template": SHOW_TOKENS, "added_tokens_decoder": {}},
        {"special_tokens_map.json": OLD_TOKENS},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_resolve_as_in_transformers(model, layout):
    config, files = LAYOUTS[layout]
    for name, content in {"tokenizer_config.json": {**CONFIG, **config}, **files}.items():
        model.write(name, content)
    reference = model.reference()
    for extra in [{}, {"tools": TOOLS}, {"tools": []}, {"tools": None, "bos_token": "mine"}]:
        assert model.render(PLAIN | extra)["text"] == apply(reference, PLAIN | extra)


def test_a_byte_order_mark_and_crlf_change_nothing(model):
    template = (TEMPLATES[0].parent / "parts.jinja").read_text(encoding="utf-8")
    model.use(template)
    request = REQUESTS["system"]
    clean = expected(model.reference(), request)

    def as_on_windows(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    model.use(as_on_windows(template))
    model.write("tokenizer_config.json", as_on_windows(json.dumps(CONFIG, indent=1)))
    assert model.render(as_on_windows(json.dumps(request, indent=1))) == clean


def test_no_template_is_ever_substituted(model):
    assert "no chat template" in model.error(PLAIN)
    broken = [{"name": "tool_use", "template": "\n{% include 'x' %}"}]
    model.write("tokenizer_config.json", {"chat_template": broken})
    assert "named default" in model.error(PLAIN)
    model.write("tokenizer_config.json", {"chat_template": [*broken, NAMED[1]]})
    assert model.render(PLAIN)["text"] == "plain"
    assert "line 2: the tag 'include' is not supported" in model.error(REQUESTS["tools"])
    model.write("tokenizer_config.json", {"chat_template": [7]})
    assert "chat_template in" in model.error(PLAIN)
    model.use("\n")
    assert "chat_template.jinja: the template is empty" in model.error(PLAIN)


@pytest.mark.parametrize(
    ("chat", "cause"),
    [
        ([user("a")], "object with 'messages'"),
        ({"messages": []}, "at least one"),
        ({"messages": ["a"]}, "'messages' must be"),
        (PLAIN | {"tools": "a"}, "'tools' must be"),
        (PLAIN | {"continue_final_message": True}, "'continue_final_message' is not supported"),
    ],
)
def test_bad_requests_name_the_cause(model, chat, cause):
    model.use("text")
    assert cause in model.error(chat)


def test_characters_change_case_and_print_as_in_python(model):
    # Unicode 3.2's characters, which every version of Python and utf8proc knows.
    known = [chr(code) for code in range(0x10500)]
    known = [c for c in known if unicodedata.ucd_3_2_0.category(c) not in ("Cn", "Cs", "Co", "Lo")]
    model.use(
        "{% for c in messages[0].content %}"
        "{{ [c.upper(), c.lower(), c.title(), c.strip(), c.splitlines(), c.isalpha()] }}"
        "{{ c | tojson }}{{ c | tojson(ensure_ascii=true) }}\n{% endfor %}"
    )
    request = {"messages": [user("".join(known))]}
    assert model.render(request)["text"].split("\n") == apply(model.reference(), request).split(
        "\n"
    )


def compare_with_jinja(model, sources):
    """Returns how many templates both render. The others must fail in both, or be refused."""
    reference = model.reference()
    request = PLAIN | VARIABLES
    command = model.command(request)
    rendered = 0
    for source in sources:
        model.use(source)
        ours = model.thinbit.run(*command, "--json")
        try:
            theirs = apply(reference, request, chat_template=source)
        except Exception:
            assert ours.returncode == 1, source
            continue
        if ours.returncode == 1 and "not supported" in ours.stderr:
            continue
        assert ours.returncode == 0, (source, ours.stderr)
        assert json.loads(ours.stdout)["text"] == theirs, source
        rendered += 1
    return rendered


def test_random_expressions_agree_with_jinja(model):
    assert compare_with_jinja(model, map(random_expression, range(600))) > 400


def test_random_templates_agree_with_jinja(model):
    assert compare_with_jinja(model, map(random_template, range(250))) > 170
