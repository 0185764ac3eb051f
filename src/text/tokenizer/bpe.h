// Byte-pair encoding of one word, in O(n log n) time: a "word" may be a whole document.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "text/tokenizer/model.h"

namespace thinbit::tokenizing {

// Throws unless the settings describe a model that Bpe runs.
void check_bpe(const Component& model);

class Bpe final : public Model {
  static constexpr uint32_t none = UINT32_MAX;

  // A node of a doubly linked list. A merge keeps the left node and unlinks the right.
  struct Symbol {
    Token token = 0;
    uint32_t previous = none;
    uint32_t next = none;
    uint32_t merge = none;  // with the next symbol
  };

  // Memory that one thread reuses from word to word.
  struct Scratch {
    std::vector<Symbol> symbols;
    std::vector<uint64_t> queue;  // A heap of rank << 32 | symbol.
  };

 public:
  Bpe(const Component& model, Vocabulary vocabulary, std::vector<Merge> merges);

  Encoder encoder(std::vector<Token>& tokens) const override;

 private:
  void encode(std::string_view word, Scratch& scratch, std::vector<Token>& tokens) const;
  size_t slot_of(Token left, Token right) const;
  void spell(std::string_view word, std::vector<Symbol>& symbols) const;
  void merge(Scratch& scratch) const;

  std::vector<Merge> merges_;
  std::vector<uint32_t> slots_;  // A hash table of merges by pair of tokens, with linear probing.
  // The tokens of the first code points, which include the byte-level alphabet.
  std::array<std::optional<Token>, 512> common_characters_;
  std::array<std::optional<Token>, 256> fallback_bytes_;
  std::optional<Token> unknown_;
  bool lacks_unknown_ = false;  // The file names an unknown token that is not in the vocabulary.
  bool fuse_unknown_;
  bool ignore_merges_;
};

}  // namespace thinbit::tokenizing
