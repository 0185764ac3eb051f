// A conversation on a terminal, with line editing. Ctrl-C ends an answer, and Ctrl-D the chat.
#pragma once

#include "engine/conversation.h"

namespace thinbit {

// `opening` is what every conversation starts with, such as a system message. Without a chat
// template, each line is a text to continue.
void chat(Conversation& conversation, const std::vector<Message>& opening,
          const GenerationSettings& settings);

}  // namespace thinbit
