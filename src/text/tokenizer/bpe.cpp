#include "text/tokenizer/bpe.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <string>
#include <utility>

#include "base/error.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {

void check_bpe(const Component& model) {
  if (model.has("dropout") && model.number("dropout") != 0) model.refuse("dropout");
  for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!model.text(affix, "").empty()) model.refuse(affix);
  }
  model.objects("merges");  // Throws unless it was a list.
}

Bpe::Bpe(const Component& model, Vocabulary vocabulary, std::vector<Merge> merges)
    : Model(std::move(vocabulary)),
      merges_(std::move(merges)),
      slots_(std::bit_ceil(2 * merges_.size()), none),
      fuse_unknown_(model.flag("fuse_unk", false)),
      ignore_merges_(model.flag("ignore_merges", false)) {
  // If a pair comes twice, the last counts.
  for (uint32_t index = 0; index < merges_.size(); ++index) {
    slots_[slot_of(merges_[index].left, merges_[index].right)] = index;
  }
  for (char32_t code = 0; code < common_characters_.size(); ++code) {
    std::string spelling;
    append_utf8(code, spelling);
    common_characters_[code] = vocabulary_.find(spelling);
  }
  if (model.flag("byte_fallback", false)) {
    for (size_t byte = 0; byte < fallback_bytes_.size(); ++byte) {
      fallback_bytes_[byte] = vocabulary_.find(fmt::format("<0x{:02X}>", byte));
    }
  }
  if (model.has("unk_token")) unknown_ = vocabulary_.find(model.text("unk_token"));
  lacks_unknown_ = model.has("unk_token") && !unknown_;
}

size_t Bpe::slot_of(Token left, Token right) const {
  constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  const uint64_t pair = static_cast<uint64_t>(left) << 32 | static_cast<uint64_t>(right);
  const size_t mask = slots_.size() - 1;
  for (size_t slot = (pair * golden_ratio >> 32) & mask;; slot = (slot + 1) & mask) {
    const uint32_t at = slots_[slot];
    if (at == none || (merges_[at].left == left && merges_[at].right == right)) return slot;
  }
}

Model::Encoder Bpe::encoder(std::vector<Token>& tokens) const {
  return [this, &tokens, scratch = Scratch()](std::string_view word) mutable {
    encode(word, scratch, tokens);
  };
}

void Bpe::encode(std::string_view word, Scratch& scratch, std::vector<Token>& tokens) const {
  if (const auto whole = ignore_merges_ ? vocabulary_.find(word) : std::nullopt) {
    tokens.push_back(*whole);
    return;
  }
  require(word.size() < none, "the text has a word of {} bytes, and the limit is 4 GB",
          word.size());
  spell(word, scratch.symbols);
  if (scratch.symbols.empty()) return;
  merge(scratch);
  for (uint32_t at = 0; at != none; at = scratch.symbols[at].next) {
    tokens.push_back(scratch.symbols[at].token);
  }
}

// A character with no token becomes its bytes, or else the unknown token, or else nothing. As in
// `tokenizers`, an unknown token waits for the next known character, so bytes can overtake it.
void Bpe::spell(std::string_view word, std::vector<Symbol>& symbols) const {
  const auto byte_token = [&](char byte) { return fallback_bytes_[static_cast<uint8_t>(byte)]; };
  std::optional<Token> waiting;
  const auto add = [&](std::optional<Token> token) {
    if (token) symbols.push_back({.token = *token});
  };
  symbols.clear();
  while (!word.empty()) {
    const auto [code, length] = first_character(word);
    const std::string_view bytes = word.substr(0, length);
    word.remove_prefix(length);
    const std::optional<Token> token =
        code < common_characters_.size() ? common_characters_[code] : vocabulary_.find(bytes);
    if (token) {
      add(std::exchange(waiting, std::nullopt));
      add(token);
    } else if (std::ranges::all_of(bytes,
                                   [&](char byte) { return byte_token(byte).has_value(); })) {
      for (const char byte : bytes) add(byte_token(byte));
    } else {
      require(!lacks_unknown_, "the tokenizer has no token for '{}', nor for its unk_token", bytes);
      if (!fuse_unknown_) add(waiting);
      waiting = unknown_;
    }
  }
  add(waiting);
}

// Applies the merge of the lowest rank, the leftmost among equals, until none is left.
void Bpe::merge(Scratch& scratch) const {
  std::vector<Symbol>& symbols = scratch.symbols;
  std::vector<uint64_t>& queue = scratch.queue;
  const auto link = [&](uint32_t left, uint32_t right) {
    symbols[left].next = right;
    symbols[left].merge = none;
    if (right == none) return;
    symbols[right].previous = left;
    symbols[left].merge = slots_[slot_of(symbols[left].token, symbols[right].token)];
    if (symbols[left].merge == none) return;
    queue.push_back(uint64_t{merges_[symbols[left].merge].rank} << 32 | left);
    std::push_heap(queue.begin(), queue.end(), std::greater());
  };
  for (uint32_t right = 1; right < symbols.size(); ++right) link(right - 1, right);
  while (!queue.empty()) {
    std::pop_heap(queue.begin(), queue.end(), std::greater());
    const auto rank = static_cast<uint32_t>(queue.back() >> 32);
    const auto at = static_cast<uint32_t>(queue.back());
    queue.pop_back();
    Symbol& left = symbols[at];
    // One of the pair may have merged since.
    if (left.merge == none || merges_[left.merge].rank != rank) continue;
    Symbol& right = symbols[left.next];
    left.token = merges_[left.merge].result;
    right.merge = none;
    link(at, right.next);
    if (left.previous != none) link(left.previous, at);
  }
}

}  // namespace thinbit::tokenizing
