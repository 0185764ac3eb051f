// A model that answers in text, and keeps its cache from one answer to the next.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/model.h"
#include "generate/generate.h"
#include "text/chat_template.h"

namespace thinbit {

struct Message {
  std::string role;
  std::string content;
};

class Conversation {
 public:
  // The model must outlive this. With `raw`, its chat template is not read.
  Conversation(const Model& model, bool raw);

  const Tokenizer& tokenizer() const { return tokenizer_; }
  bool has_template() const { return template_.has_value(); }

  // With what the tokenizer adds, such as BOS.
  Prompt text_prompt(const std::string& text) const;
  // The template alone writes special tokens; one spelled in a message stays text.
  Prompt chat_prompt(const std::vector<Message>& messages) const;

  // As generate(). Only the part of the prompt that differs from the last exchange is computed.
  Generation answer(const Prompt& prompt, const GenerationSettings& settings,
                    const std::function<void(std::string_view)>& on_text,
                    const std::atomic<bool>& cancel);

 private:
  Tokenizer tokenizer_;
  std::optional<ChatTemplate> template_;
  std::unique_ptr<Decoder> decoder_;
  Stream stream_;
};

}  // namespace thinbit
