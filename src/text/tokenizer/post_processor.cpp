#include "text/tokenizer/post_processor.h"

#include <string>
#include <utility>

#include "base/error.h"

namespace thinbit::tokenizing {
namespace {

Token checked_token(int64_t id, std::string_view name, size_t id_limit) {
  require(id >= 0 && std::cmp_less(id, id_limit),
          "post_processor gives '{}' the id {}, which is not in the vocabulary", name, id);
  return static_cast<Token>(id);
}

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
      (texts == 0 ? result.before : result.after).push_back(checked_token(id, name, id_limit));
    }
  }
  if (texts != 1) step.refuse("single");
}

}  // namespace

PostProcessor::PostProcessor(const Component& root, size_t id_limit) {
  bool adds_tokens = false;
  for (const Component& step : root.steps("post_processor", "processors")) {
    const std::string type = step.text("type");
    if (type == "ByteLevel") continue;  // It changes only offsets.
    if (std::exchange(adds_tokens, true)) step.refuse("type");
    if (type == "TemplateProcessing") {
      read_template(step, id_limit, *this);
    } else if (type == "BertProcessing" || type == "RobertaProcessing") {
      before = {checked_token(step.token_id("cls"), "cls", id_limit)};
      after = {checked_token(step.token_id("sep"), "sep", id_limit)};
    } else {
      step.refuse("type");
    }
  }
}

}  // namespace thinbit::tokenizing
