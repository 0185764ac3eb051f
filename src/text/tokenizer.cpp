#include "text/tokenizer.h"

#include <algorithm>

#include "base/documents.h"
#include "base/error.h"
#include "text/text_stream.h"
#include "text/tokenizer/parts.h"
#include "text/tokenizer/unicode.h"

namespace thinbit {
namespace {

std::string_view slice(std::string_view text, TextRange range) {
  return text.substr(range.begin, range.end - range.begin);
}

void check_input(std::string_view text, std::span<const TextRange> literal) {
  const size_t valid = tokenizing::valid_utf8_length(text);
  if (valid < text.size()) {
    fail("the text is not UTF-8: line {} has the invalid byte 0x{:02X}, at offset {}",
         std::ranges::count(text.substr(0, valid), '\n') + 1, static_cast<uint8_t>(text[valid]),
         valid);
  }
  size_t end = 0;
  for (const TextRange& range : literal) {
    require(end <= range.begin && range.begin <= range.end && range.end <= text.size(),
            "literal ranges must be sorted, disjoint and inside the text");
    end = range.end;
  }
}

// The non-empty parts of `ranges` inside `window`, counted from its beginning.
std::vector<TextRange> clip(std::span<const TextRange> ranges, TextRange window) {
  std::vector<TextRange> result;
  for (auto range = std::ranges::upper_bound(ranges, window.begin, {}, &TextRange::end);
       range != ranges.end() && range->begin < window.end; ++range) {
    if (range->begin == range->end) continue;
    result.push_back({std::max(range->begin, window.begin) - window.begin,
                      std::min(range->end, window.end) - window.begin});
  }
  return result;
}

}  // namespace

// `truncation` and `padding` are left over from training. transformers ignores them too.
Tokenizer::Parts::Parts(const tokenizing::Component& root, tokenizing::Definition& definition)
    : model(tokenizing::Model::load(root.object("model"), definition)),
      normalizer(root),
      added(root, model->vocabulary(), normalizer),
      pre_tokenizer(root),
      post_processor(root, id_limit()),
      decoder(root) {}

std::shared_ptr<const Tokenizer::Parts> Tokenizer::Parts::load(
    tokenizing::Definition (&read)(std::string_view), std::string_view bytes,
    std::string_view source) {
  try {
    tokenizing::Definition definition = read(bytes);
    const tokenizing::Component root(*definition.settings, "");
    if (root.text("version", "1.0") != "1.0") root.refuse("version");
    return std::make_shared<const Parts>(root, definition);
  } catch (const Error& error) {
    fail("{}: {}", source, error.what());
  }
}

size_t Tokenizer::Parts::id_limit() const {
  const size_t added_limit = added.by_id.empty() ? 0 : added.by_id.rbegin()->first + 1;
  return std::max(model->vocabulary().id_limit(), added_limit);
}

std::string_view Tokenizer::Parts::visible_spelling(Token token) const {
  const auto entry = added.by_id.find(token);
  if (entry == added.by_id.end()) return model->vocabulary().spelling(token);
  return entry->second.special ? std::string_view() : entry->second.text;
}

size_t Tokenizer::Parts::longest_spelling() const {
  return std::max(model->vocabulary().longest_spelling(), added.longest_text);
}

Tokenizer Tokenizer::from_documents(const Documents& documents) {
  if (const auto compact = documents.find(tokenizing::compact_form_name)) {
    return Tokenizer(Parts::load(tokenizing::read_compact_form, compact->bytes, compact->place));
  }
  const std::optional<Document> json = documents.find("tokenizer.json");
  if (!json) {
    fail(
        "{} has no tokenizer (a tokenizer.json, or a vocabulary in GGUF), so it takes no text: "
        "only `infer` and `bench` can run it",
        documents.model);
  }
  return from_json(json->bytes, json->place);
}

Tokenizer Tokenizer::from_json(std::string_view text, std::string_view source) {
  return Tokenizer(Parts::load(tokenizing::read_json_form, text, source));
}

std::vector<Token> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  check_input(text, options.literal);
  const Parts& parts = *parts_;
  std::vector<Token> tokens;
  if (options.add_special_tokens) tokens = parts.post_processor.before;
  const tokenizing::Model::Encoder encode_word = parts.model->encoder(tokens);
  parts.added.in_raw_text.split(text, options.literal, tokens, [&](TextRange raw) {
    std::vector<TextRange> literal = clip(options.literal, raw);
    const std::string normalized = parts.normalizer.apply(slice(text, raw), literal);
    parts.added.in_normalized_text.split(normalized, literal, tokens, [&](TextRange plain) {
      const bool begins_input = raw.begin == 0 && plain.begin == 0;
      parts.pre_tokenizer.split(slice(normalized, plain), begins_input, encode_word);
    });
  });
  if (options.add_special_tokens) {
    const std::vector<Token>& after = parts.post_processor.after;
    tokens.insert(tokens.end(), after.begin(), after.end());
  }
  return tokens;
}

std::string Tokenizer::decode(std::span<const Token> tokens) const {
  TextStream stream(*this, {}, false);
  std::string text;
  for (const Token token : tokens) text += stream.push(token);
  text += stream.finish();
  return text;
}

std::optional<Token> Tokenizer::find(std::string_view spelling) const {
  const auto entry = parts_->added.by_spelling.find(spelling);
  if (entry != parts_->added.by_spelling.end()) return entry->second;
  return parts_->model->vocabulary().find(spelling);
}

bool Tokenizer::is_special(Token token) const {
  const auto entry = parts_->added.by_id.find(token);
  return entry != parts_->added.by_id.end() && entry->second.special;
}

size_t Tokenizer::size() const { return parts_->id_limit(); }

}  // namespace thinbit
