// SentencePiece's normalization rules, which the `Precompiled` normalizer holds in base 64.
//
//   u32      bytes of the trie
//   trie     a double array of u32 units, as the darts-clone library builds it
//   texts    the replacements, each ending in NUL
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace thinbit::tokenizing {

class CharacterMap {
 public:
  explicit CharacterMap(std::string_view base64);

  // The replacement in the shortest rule that the text begins with.
  std::optional<std::string_view> find(std::string_view text) const;

 private:
  uint32_t unit(size_t index) const;

  std::vector<uint32_t> units_;
  std::string texts_;
};

}  // namespace thinbit::tokenizing
