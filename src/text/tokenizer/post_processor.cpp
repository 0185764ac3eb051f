#include "text/tokenizer/post_processor.h"

#include <string>
#include <utility>

#include "base/error.h"

namespace thinbit::tokenizing {
namespace {

void read_template(const Component& step, size_t id_limit, PostProcessor& result) {
  int texts = 0;
  for (const Component& piece : step.objects("single")) {
    if (piece.has("Sequence")) {
      if (piece.object("Sequence").text("id") != "A") piece.refuse("Sequence");
      ++texts;
      continue;
    }
    const std::string name = piece.object("SpecialToken").text("id");
    for (const int64_t id : step.object("special_tokens").object(name).integers("ids")) {
      require(id >= 0 && std::cmp_less(id, id_limit),
              "post_processor gives '{}' the id {}, which is not in the vocabulary", name, id);
      (texts == 0 ? result.before : result.after).push_back(static_cast<Token>(id));
    }
  }
  if (texts != 1) step.refuse("single");
}

}  // namespace

PostProcessor::PostProcessor(const Component& root, size_t id_limit) {
  bool has_template = false;
  for (const Component& step : root.steps("post_processor", "processors")) {
    const std::string type = step.text("type");
    if (type == "ByteLevel") continue;  // It changes only offsets.
    if (type != "TemplateProcessing" || has_template) step.refuse("type");
    read_template(step, id_limit, *this);
    has_template = true;
  }
}

}  // namespace thinbit::tokenizing
