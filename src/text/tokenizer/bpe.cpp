#include "text/tokenizer/bpe.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <string>
#include <utility>

#include "base/error.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

Vocabulary take_vocabulary(const Component& model, Document& document) {
  // The oldest files, such as GPT-2's, name no type.
  if (model.text("type", model.has("merges") ? "BPE" : "") != "BPE") model.refuse("type");
  if (model.has("dropout") && model.number("dropout") != 0) model.refuse("dropout");
  for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!model.text(affix, "").empty()) model.refuse(affix);
  }
  model.objects("merges");  // Throws unless it was a list.
  return {std::move(document.spellings), std::move(document.ids)};
}

}  // namespace

Bpe::Bpe(const Component& model, Document& document)
    : vocabulary_(take_vocabulary(model, document)),
      fuse_unknown_(model.flag("fuse_unk", false)),
      ignore_merges_(model.flag("ignore_merges", false)) {
  index_merges(document.merges);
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

void Bpe::index_merges(const StringList& halves) {
  const auto token_of = [&](std::string_view spelling) {
    const std::optional<Token> token = vocabulary_.find(spelling);
    if (!token) fail("model.merges needs the token '{}', which is not in model.vocab", spelling);
    return *token;
  };
  merges_.reserve(halves.size() / 2);
  for (size_t half = 0; half < halves.size(); half += 2) {
    merges_.push_back(
        {token_of(halves[half]), token_of(halves[half + 1]), token_of(halves.joined(half, 2))});
  }
  ranks_.assign(std::bit_ceil(2 * merges_.size()), none);
  // If a pair comes twice, its last rank counts.
  for (uint32_t rank = 0; rank < merges_.size(); ++rank) {
    ranks_[slot_of(merges_[rank].left, merges_[rank].right)] = rank;
  }
}

size_t Bpe::slot_of(Token left, Token right) const {
  constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  const uint64_t pair = static_cast<uint64_t>(left) << 32 | static_cast<uint64_t>(right);
  const size_t mask = ranks_.size() - 1;
  for (size_t slot = (pair * golden_ratio >> 32) & mask;; slot = (slot + 1) & mask) {
    const uint32_t rank = ranks_[slot];
    if (rank == none || (merges_[rank].left == left && merges_[rank].right == right)) return slot;
  }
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
    symbols[left].rank = none;
    if (right == none) return;
    symbols[right].previous = left;
    symbols[left].rank = ranks_[slot_of(symbols[left].token, symbols[right].token)];
    if (symbols[left].rank == none) return;
    queue.push_back(uint64_t{symbols[left].rank} << 32 | left);
    std::push_heap(queue.begin(), queue.end(), std::greater());
  };
  for (uint32_t right = 1; right < symbols.size(); ++right) link(right - 1, right);
  while (!queue.empty()) {
    std::pop_heap(queue.begin(), queue.end(), std::greater());
    const auto rank = static_cast<uint32_t>(queue.back() >> 32);
    const auto at = static_cast<uint32_t>(queue.back());
    queue.pop_back();
    Symbol& left = symbols[at];
    if (left.rank != rank) continue;  // One of the pair has merged since.
    Symbol& right = symbols[left.next];
    left.token = merges_[rank].result;
    right.rank = none;
    link(at, right.next);
    if (left.previous != none) link(left.previous, at);
  }
}

}  // namespace thinbit::tokenizing
