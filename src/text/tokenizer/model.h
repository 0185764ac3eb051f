// The file's `model`, which turns one word into tokens.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "text/tokenizer/component.h"
#include "text/tokenizer/definition.h"

namespace thinbit::tokenizing {

enum class ModelType : uint8_t { bpe, word_piece, unigram };

// Throws if it is of another type.
ModelType model_type(const Component& settings);

class Model {
 public:
  using Encoder = std::function<void(std::string_view word)>;

  // Takes all but the settings out of `definition`.
  static std::unique_ptr<const Model> load(const Component& settings, Definition& definition);
  virtual ~Model() = default;

  const Vocabulary& vocabulary() const { return vocabulary_; }

  // Appends each word's tokens to `tokens`. It reuses memory, so it serves one thread.
  virtual Encoder encoder(std::vector<Token>& tokens) const = 0;

 protected:
  explicit Model(Vocabulary vocabulary) : vocabulary_(std::move(vocabulary)) {}

  Vocabulary vocabulary_;
};

}  // namespace thinbit::tokenizing
