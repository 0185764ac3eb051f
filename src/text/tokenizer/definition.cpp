#include "text/tokenizer/definition.h"

#include "base/error.h"

namespace thinbit::tokenizing {

void MergeList::add(std::string_view left, std::string_view right) {
  halves_.push_back(left);
  halves_.push_back(right);
}

bool MergeList::add_line(std::string_view line) {
  if (line.starts_with("#version")) return true;  // The heading of the older merges.txt.
  const size_t space = line.find(' ');
  if (space == std::string_view::npos || space != line.rfind(' ')) return false;
  add(line.substr(0, space), line.substr(space + 1));
  return true;
}

std::vector<Merge> MergeList::resolve(const Vocabulary& vocabulary) const {
  const auto token_of = [&](std::string_view spelling) {
    const std::optional<Token> token = vocabulary.find(spelling);
    if (!token) fail("a merge needs the token '{}', which is not in the vocabulary", spelling);
    return *token;
  };
  std::vector<Merge> merges(halves_.size() / 2);
  for (size_t rank = 0; rank < merges.size(); ++rank) {
    merges[rank] = {token_of(halves_[2 * rank]), token_of(halves_[2 * rank + 1]),
                    token_of(halves_.joined(2 * rank, 2)), static_cast<uint32_t>(rank)};
  }
  return merges;
}

}  // namespace thinbit::tokenizing
