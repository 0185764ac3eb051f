// Text to token ids and back, as the `tokenizers` library does it for a tokenizer.json.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace thinbit {

struct Documents;

using Token = int32_t;

// The bytes [begin, end) of a text.
struct TextRange {
  size_t begin = 0;
  size_t end = 0;
};

struct EncodeOptions {
  // Adds what the file's post-processor adds, such as BOS, or [CLS] and [SEP].
  bool add_special_tokens = false;
  // Sorted, disjoint ranges. A special token with a byte in one stays text. Added
  // tokens that are not special match everywhere.
  std::span<const TextRange> literal = {};
};

// Immutable: copies are cheap, and any number of threads may use one at once.
class Tokenizer {
 public:
  // Reads the compact form, or else tokenizer.json.
  static Tokenizer from_documents(const Documents& documents);
  // `source` names the text in errors.
  static Tokenizer from_json(std::string_view text, std::string_view source);

  // The text must be UTF-8.
  std::vector<Token> encode(std::string_view text, const EncodeOptions& options = {}) const;

  // What a TextStream yields for these tokens: valid UTF-8, without the special tokens.
  std::string decode(std::span<const Token> tokens) const;

  // The token with this spelling in tokenizer.json, added or in the vocabulary.
  std::optional<Token> find(std::string_view spelling) const;

  bool is_special(Token token) const;

  // One more than the highest id.
  size_t size() const;

 private:
  friend class TextStream;
  struct Parts;
  explicit Tokenizer(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}

  std::shared_ptr<const Parts> parts_;
};

}  // namespace thinbit
