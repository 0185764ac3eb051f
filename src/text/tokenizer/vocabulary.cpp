#include "text/tokenizer/vocabulary.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "base/error.h"

namespace thinbit::tokenizing {

Vocabulary::Vocabulary(StringList spellings, std::vector<Token> ids)
    : spellings_(std::move(spellings)),
      ids_(std::move(ids)),
      slots_(std::bit_ceil(2 * ids_.size()), no_entry) {
  require(!ids_.empty(), "model.vocab must be an object with at least one token");
  const auto [lowest, highest] = std::ranges::minmax(ids_);
  require(lowest >= 0 && highest <= max_token, "a token's id must be from 0 to {}", max_token);
  entry_by_id_.resize(highest + 1, no_entry);
  for (uint32_t entry = 0; entry < ids_.size(); ++entry) {
    const std::string_view text = spellings_[entry];
    uint32_t& slot = slots_[slot_of(text)];
    require(slot == no_entry, "the vocabulary has the token '{}' twice", text);
    uint32_t& by_id = entry_by_id_[ids_[entry]];
    require(by_id == no_entry, "the vocabulary has the id {} twice", ids_[entry]);
    slot = by_id = entry;
    longest_spelling_ = std::max(longest_spelling_, text.size());
  }
}

std::optional<Token> Vocabulary::find(std::string_view spelling) const {
  const uint32_t entry = slots_[slot_of(spelling)];
  if (entry == no_entry) return std::nullopt;
  return ids_[entry];
}

std::string_view Vocabulary::spelling(Token token) const {
  return has(token) ? spellings_[entry_by_id_[token]] : std::string_view();
}

size_t Vocabulary::slot_of(std::string_view spelling) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = std::hash<std::string_view>()(spelling) & mask;
  while (slots_[slot] != no_entry && spellings_[slots_[slot]] != spelling) slot = (slot + 1) & mask;
  return slot;
}

}  // namespace thinbit::tokenizing
