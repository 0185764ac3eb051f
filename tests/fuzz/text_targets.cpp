// Tokenizers, in tokenizer.json and in the compact form, and chat templates.
#include "fuzz/text_targets.h"

#include "fuzz/targets.h"
#include "text/chat_template.h"
#include "text/small_tokenizer.h"
#include "text/stored_documents.h"
#include "text/tokenizer/definition.h"

namespace thinbit::fuzzing {
namespace {

Documents holding(const std::map<std::string, std::string_view>& texts) {
  return {"model", [texts](const std::string& name) -> std::optional<Document> {
            if (!texts.contains(name)) return std::nullopt;
            return Document{std::string(texts.at(name)), name};
          }};
}

constexpr const char* byte_level_json = R"json({"added_tokens": [{"content": "<end>",
 "special": true, "normalized": false, "lstrip": true, "rstrip": true, "single_word": true}],
 "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
  {"type": "Digits", "individual_digits": true},
  {"type": "Split", "pattern": {"Regex": "(?i:'s)|[^\\r\\n\\p{L}]?\\p{L}+|\\s+(?!\\S)"},
   "behavior": "Isolated", "invert": false},
  {"type": "ByteLevel", "add_prefix_space": true, "use_regex": true, "trim_offsets": false}]},
 "post_processor": {"type": "TemplateProcessing",
  "single": [{"SpecialToken": {"id": "<end>"}}, {"Sequence": {"id": "A"}}],
  "special_tokens": {"<end>": {"ids": [5]}}},
 "decoder": {"type": "ByteLevel"},
 "model": {"type": "BPE", "ignore_merges": true, "merges": ["a b", "Ġ ab"],
  "vocab": {"a": 0, "b": 1, "Ġ": 2, "ab": 3, "Ġab": 4}}})json";

constexpr const char* metaspace_json = R"({"added_tokens": [],
 "normalizer": {"type": "Prepend", "prepend": "▁"},
 "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first",
  "split": true},
 "decoder": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
 "model": {"type": "BPE", "unk_token": "?", "fuse_unk": true, "merges": [["▁", "a"]],
  "vocab": {"?": 0, "a": 1, "▁": 2, "▁a": 3}}})";

Inputs tokenizer_seeds(const std::string& form) {
  Inputs seeds;
  for (const std::string& json :
       Inputs{small_tokenizer::json(), byte_level_json, metaspace_json,
              small_tokenizer::word_piece_json, small_tokenizer::unigram_json}) {
    auto forms = documents_to_store(holding({{"tokenizer.json", json}}));
    forms["tokenizer.json"] = json;
    seeds.push_back(join_parts({sample_text, forms.at(form)}));
  }
  return seeds;
}

void read_tokenizer(const std::string& form, std::string_view input) {
  const std::string_view text = take_part(input);
  use_tokenizer(holding({{form, input}}), text);
}

void read_template(std::string_view input) {
  const std::string_view request = take_part(input);
  const std::string_view config = take_part(input);
  use_template(holding({{"tokenizer_config.json", config}, {"chat_template.jinja", input}}),
               request);
}

Inputs template_seeds() {
  Inputs seeds;
  for (const char* source : {
           "{{ bos_token }}{% for m in messages if m.content is string %}{{- loop.index0 ~ "
           "m['role'] | upper }}{{ m.content.strip().split(',')[-1][::-1] }}{% if loop.last %}"
           "{% break %}{% elif not m %}{{ raise_exception('no') }}{% endif %}{% endfor -%}\n",
           "{% macro f(x, n=2) %}{{ x | tojson(indent=n) }}{% if n > 0 %}{{ f([x], n - 1) }}"
           "{% endif %}{% endmacro %}{{ f(tools) }}{# note #}{% raw %}{{{% endraw %}",
           "{% set s = namespace(n=0) %}{% for k, v in tools[0].items() %}"
           "{% set s.n = (s.n + k | length * 3) // 2 % 7 %}{% else %}-{% endfor %}{{ s.n / 4 }}"
           "{% set t %}a\\n{{ 'b\\u00e9' * 2 }}{% endset %}{{ t | replace('a', 'c') | trim }}",
           "{{ messages | selectattr('role', 'in', ['user']) | map(attribute='content') | list | "
           "join(', ') }}{{ {'a': (1, 2e3)} if x is not defined else none }}"
           "{% generation %}{{ range(1, 9, 2) | list | last }}{{ strftime_now('%d %b') }}"
           "{% endgeneration %}",
       }) {
    seeds.push_back(join_parts({sample_request, R"({"bos_token": {"content": "<s>"}})", source}));
  }
  return seeds;
}

}  // namespace

Tokenizer use_tokenizer(const Documents& documents, std::string_view text) {
  Tokenizer tokenizer = Tokenizer::from_documents(documents);
  std::vector<Token> tokens = tokenizer.encode(text, {.add_special_tokens = true});
  for (const uint8_t byte : text) tokens.push_back(byte % (tokenizer.size() + 1));
  tokenizer.decode(tokens);
  return tokenizer;
}

void use_template(const Documents& documents, std::string_view request) {
  const std::optional<ChatTemplate> chat = ChatTemplate::from_documents(documents);
  if (chat) chat->render(parse_ordered_json(request, "the request"));
}

FuzzTarget tokenizer_target() {
  using tokenizing::compact_form_name;
  return {{{[](std::string_view input) { read_tokenizer("tokenizer.json", input); },
            [] { return tokenizer_seeds("tokenizer.json"); }},
           {[](std::string_view input) { read_tokenizer(compact_form_name, input); },
            [] { return tokenizer_seeds(compact_form_name); }}}};
}

FuzzTarget template_target() { return {{{read_template, template_seeds}}}; }

}  // namespace thinbit::fuzzing
