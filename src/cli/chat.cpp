#include "cli/chat.h"

#include <iostream>

#include "base/error.h"
#include "cli/output.h"
#include "cli/terminal.h"

namespace thinbit {
namespace {

constexpr const char* help =
    "Ctrl-C stops an answer. /clear starts over, and /exit or Ctrl-D leaves. End a line with \\ to "
    "go on in the next.\n";

void report(const Generation& result, size_t prompt_tokens) {
  const char* note = result.reason == FinishReason::cancelled ? ", stopped"
                     : result.reason == FinishReason::length  ? ", cut off at the limit"
                                                              : "";
  std::cerr << fmt::format("[{} prompt tokens, {} from the cache; {} generated, {:.1f}/s{}]\n",
                           prompt_tokens, result.reused_tokens, result.tokens.size(),
                           result.decode_tokens_per_s(), note);
}

}  // namespace

void chat(Conversation& conversation, const std::vector<Message>& opening,
          const GenerationSettings& settings) {
  Terminal terminal;
  std::cerr << help;
  std::vector<Message> messages = opening;
  while (const auto line = terminal.read_message()) {
    if (*line == "/exit") break;
    if (*line == "/clear") messages = opening;
    if (*line == "/help") std::cerr << help;
    if (line->empty() || *line == "/clear" || *line == "/help") continue;

    messages.push_back({"user", *line});
    std::string answer;
    try {
      const Prompt prompt = conversation.has_template() ? conversation.chat_prompt(messages)
                                                        : conversation.text_prompt(*line);
      const auto show = [&](std::string_view piece) {
        print_text(piece);
        answer += piece;
      };
      const Generation result =
          conversation.answer(prompt, settings, show, Terminal::interrupted());
      print_text("\n");
      report(result, prompt.tokens.size());
    } catch (const Error& error) {
      std::cerr << "thinbit: " << error.what() << " (/clear starts over)\n";
    }
    // A question that got no answer is forgotten, so that the roles still alternate.
    if (answer.empty()) {
      messages.pop_back();
    } else {
      messages.push_back({"assistant", answer});
    }
  }
}

}  // namespace thinbit
