#include <fmt/format.h>

#include <memory>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "text/chat_template.h"
#include "text/tokenizer.h"

namespace thinbit {
namespace {

struct TokenizeArguments {
  std::string model;
  std::string text;
  std::string file;
  std::string chat;
  bool json = false;
};

ChatText render_request(const std::filesystem::path& folder, const std::string& request_file) {
  const auto chat = ChatTemplate::from_folder(folder);
  if (!chat) fail("{} has no chat template", folder.string());
  return chat->render(nlohmann::ordered_json::parse(read_file(request_file)));
}

void tokenize(const TokenizeArguments& arguments) {
  const std::filesystem::path folder = arguments.model;
  const Tokenizer tokenizer = Tokenizer::from_file(folder / "tokenizer.json");
  nlohmann::ordered_json result;
  ChatText input{arguments.text, {}};
  if (!arguments.file.empty()) input.text = read_file(arguments.file);
  if (!arguments.chat.empty()) {
    input = render_request(folder, arguments.chat);
    result["text"] = input.text;
  }
  const std::vector<Token> tokens = tokenizer.encode(input.text, {.literal = input.literal});
  if (arguments.json) {
    result["token_ids"] = tokens;
    print_json(result);
  } else {
    print_text(fmt::format("{}\n", fmt::join(tokens, " ")));
  }
}

}  // namespace

void add_tokenize_verb(CLI::App& app) {
  auto arguments = std::make_shared<TokenizeArguments>();
  CLI::App& verb = add_verb(app, "tokenize", "Turn text into token ids", arguments->json);
  verb.add_option("model", arguments->model, "A Hugging Face id or a checkpoint folder")
      ->required();
  auto* input = verb.add_option_group("Input");
  input->add_option("--text", arguments->text, "The text itself");
  input->add_option("--file", arguments->file, "A UTF-8 text file");
  input->add_option("--chat", arguments->chat,
                    "A JSON file with `messages`, to render with the model's chat template");
  input->require_option(1);
  verb.callback([arguments] { tokenize(*arguments); });
}

}  // namespace thinbit
