#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <iostream>
#include <random>

#include "base/error.h"
#include "base/file.h"
#include "base/plain_text.h"
#include "cli/chat.h"
#include "cli/model_arguments.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "engine/generation_defaults.h"

namespace thinbit {
namespace {

// Some fifteen times what a context of a million tokens holds.
constexpr int64_t max_prompt_bytes = int64_t{1} << 26;

struct RunArguments : ModelArguments {
  std::optional<std::string> prompt;
  std::optional<std::string> system;
  bool raw = false;
  std::optional<int64_t> max_tokens;
  std::optional<double> temperature;
  std::optional<int64_t> top_k;
  std::optional<double> top_p;
  std::optional<double> min_p;
  std::optional<uint64_t> seed;
  std::vector<std::string> stop;
};

// The argument, and after it any file or pipe on standard input.
std::string read_prompt(const std::optional<std::string>& argument) {
  struct stat input = {};
  const bool is_piped =
      fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode));
  if (argument && !is_piped) return *argument;
  pollfd waiting{STDIN_FILENO, POLLIN, 0};
  if (poll(&waiting, 1, 2000) == 0) {
    std::cerr << "thinbit: waiting for standard input; give it </dev/null if there is none\n";
  }
  const std::string piped = plain_text(read_standard_input(max_prompt_bytes));
  if (!argument) require(!piped.empty(), "there is no prompt: give one, or pipe it in");
  if (!argument) return piped;
  return piped.empty() ? *argument : *argument + "\n\n" + piped;
}

GenerationSettings settings_for(const RunArguments& arguments, const Model& model,
                                const Tokenizer& tokenizer) {
  const bool sample = arguments.top_k || arguments.top_p || arguments.min_p;
  GenerationSettings settings = read_generation_defaults(model.documents(), tokenizer, sample);
  Sampling& sampling = settings.sampling;
  sampling.temperature = arguments.temperature.value_or(sampling.temperature);
  sampling.top_k = arguments.top_k.value_or(sampling.top_k);
  sampling.top_p = arguments.top_p.value_or(sampling.top_p);
  sampling.min_p = arguments.min_p.value_or(sampling.min_p);
  sampling.seed = arguments.seed.value_or(std::random_device{}());
  settings.max_tokens = arguments.max_tokens.value_or(settings.max_tokens);
  settings.stop_strings = arguments.stop;
  return settings;
}

void answer_once(Conversation& conversation, const Prompt& prompt,
                 const GenerationSettings& settings, bool json) {
  std::string text;
  const auto take = [&](std::string_view piece) { json ? void(text += piece) : print_text(piece); };
  const Generation result = conversation.answer(prompt, settings, take, std::atomic<bool>{false});
  const bool is_cut = result.reason == FinishReason::length;
  if (json) {
    print_json({{"text", text},
                {"token_ids", result.tokens},
                {"prompt_tokens", prompt.tokens.size()},
                {"finish_reason", is_cut ? "length" : "stop"},
                {"prefill_tokens_per_s",
                 static_cast<double>(prompt.tokens.size()) / result.prefill_seconds},
                {"decode_tokens_per_s", result.decode_tokens_per_s()}});
    return;
  }
  print_text("\n");
  if (is_cut && std::ssize(result.tokens) < settings.max_tokens) {
    std::cerr << "thinbit: the answer was cut off, because the context is full\n";
  }
}

void run(const RunArguments& arguments) {
  const bool interactive = !arguments.prompt && isatty(STDIN_FILENO) != 0;
  if (interactive && arguments.json) throw CLI::ValidationError("--json needs a prompt");
  const std::string text = interactive ? "" : read_prompt(arguments.prompt);

  Machine machine(arguments.machine);
  const Model model(arguments.name, arguments.language_options(), machine);
  Conversation conversation(model, arguments.raw);
  const GenerationSettings settings = settings_for(arguments, model, conversation.tokenizer());
  if (!arguments.raw && !conversation.has_template()) {
    require(!arguments.system, "{} has no chat template, which --system needs", arguments.name);
    std::cerr << "thinbit: the model has no chat template, so it continues the text\n";
  }

  std::vector<Message> messages;
  if (arguments.system) messages.push_back({"system", *arguments.system});
  if (interactive) {
    chat(conversation, messages, settings);
    return;
  }
  messages.push_back({"user", text});
  const Prompt prompt = conversation.has_template() ? conversation.chat_prompt(messages)
                                                    : conversation.text_prompt(text);
  answer_once(conversation, prompt, settings, arguments.json);
}

}  // namespace

void add_run_verb(CLI::App& app) {
  auto arguments = std::make_shared<RunArguments>();
  CLI::App& verb = add_model_verb(app, "run", "Answer a prompt, or chat", *arguments);
  // CLI11 would read an empty string into an optional as no value.
  verb.add_option_function<std::string>(
      "prompt", [arguments](const std::string& text) { arguments->prompt = text; },
      "Piped input follows it. With neither, a chat starts");
  auto* raw =
      verb.add_flag("--raw", arguments->raw, "Continue the text, without the chat template");
  verb.add_option_function<std::string>(
          "--system", [arguments](const std::string& text) { arguments->system = text; },
          "A system message")
      ->excludes(raw);
  verb.add_option("--max-tokens", arguments->max_tokens, "The most tokens to generate")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
  verb.add_option("--temperature", arguments->temperature, "0 takes the likeliest token")
      ->check(CLI::Range(0.0, 1e6).description(""));
  verb.add_option("--top-k", arguments->top_k, "Keep this many tokens; 0 keeps all")
      ->check(CLI::Range(int64_t{0}, max_count).description(""));
  verb.add_option("--top-p", arguments->top_p, "Keep the likeliest tokens up to this probability")
      ->check(CLI::Range(0.0, 1.0).description(""));
  verb.add_option("--min-p", arguments->min_p, "Drop tokens below this share of the likeliest")
      ->check(CLI::Range(0.0, 1.0).description(""));
  verb.add_option("--seed", arguments->seed, "Random by default");
  verb.add_option("--stop", arguments->stop, "End the answer before this text; may be repeated")
      ->allow_extra_args(false);
  verb.add_flag("--no-speculation")
      ->description("Generate one token in each pass, as thinbit now always does");
  verb.callback([arguments] { run(*arguments); });
}

}  // namespace thinbit
