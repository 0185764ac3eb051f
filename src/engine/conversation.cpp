#include "engine/conversation.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace thinbit {

Conversation::Conversation(const Model& model, bool raw)
    : tokenizer_(Tokenizer::from_documents(model.documents())),
      template_(raw ? std::nullopt : ChatTemplate::from_documents(model.documents())),
      decoder_(model.decoder({model.chunk(), 1})),
      stream_(decoder_->new_stream()) {}

Prompt Conversation::text_prompt(const std::string& text) const {
  return {tokenizer_.encode(text, {.add_special_tokens = true}), !text.empty()};
}

Prompt Conversation::chat_prompt(const std::vector<Message>& messages) const {
  if (!template_) fail("the model has no chat template");
  nlohmann::ordered_json request;
  for (const auto& [role, content] : messages) {
    request["messages"].push_back({{"role", role}, {"content", content}});
  }
  const ChatText chat = template_->render(request);
  return {tokenizer_.encode(chat.text, {.literal = chat.literal}), false};
}

Generation Conversation::answer(const Prompt& prompt, const GenerationSettings& settings,
                                const std::function<void(std::string_view)>& on_text,
                                const std::atomic<bool>& cancel) {
  return generate(*decoder_, stream_, tokenizer_, prompt, settings, on_text, cancel);
}

}  // namespace thinbit
