// The model's tokens, by spelling and by id. Added tokens are not here.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "text/tokenizer.h"
#include "text/tokenizer/string_list.h"

namespace thinbit::tokenizing {

inline constexpr Token max_token = (1 << 22) - 1;

class Vocabulary {
 public:
  Vocabulary(StringList spellings, std::vector<Token> ids);

  std::optional<Token> find(std::string_view spelling) const;

  bool has(Token token) const {
    return token >= 0 && token < std::ssize(entry_by_id_) && entry_by_id_[token] != no_entry;
  }

  // Empty if no token has this id.
  std::string_view spelling(Token token) const;

  size_t count() const { return ids_.size(); }
  // One more than the highest id. Ids may have gaps.
  size_t id_limit() const { return entry_by_id_.size(); }
  size_t longest_spelling() const { return longest_spelling_; }

 private:
  static constexpr uint32_t no_entry = UINT32_MAX;

  // The slot that holds `spelling`, or the free one where it belongs.
  size_t slot_of(std::string_view spelling) const;

  // An entry is an index into these two.
  StringList spellings_;
  std::vector<Token> ids_;
  std::vector<uint32_t> slots_;  // A hash table of entries, with linear probing.
  std::vector<uint32_t> entry_by_id_;
  size_t longest_spelling_ = 0;
};

}  // namespace thinbit::tokenizing
