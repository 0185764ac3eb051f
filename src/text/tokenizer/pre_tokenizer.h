// The file's `pre_tokenizer`: cuts text into the words that the model encodes one by one.
//
// Each of the file's components is built from a few simple steps. A piece goes through all of them
// before the next is cut, so no list of pieces is ever held.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "text/tokenizer/component.h"

namespace thinbit::tokenizing {

class PreTokenizer {
 public:
  using Sink = std::function<void(std::string_view)>;
  // Passes the pieces that it makes of one piece to the sink.
  using Step = std::function<void(std::string_view, const Sink&)>;

  explicit PreTokenizer(const Component& root);

  // `begins_input` says that nothing, not even an added token, came before `text`.
  void split(std::string_view text, bool begins_input, const Sink& take_word) const;

 private:
  void add(const Step& step);
  void add_byte_level(const Component& component);
  void add_metaspace(const Component& component);

  // Metaspace may add its prefix at the beginning of the input only.
  std::vector<Step> beginning_steps_;
  std::vector<Step> later_steps_;
};

}  // namespace thinbit::tokenizing
