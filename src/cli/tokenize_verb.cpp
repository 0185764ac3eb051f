#include <fmt/format.h>

#include <memory>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "engine/model_files.h"
#include "hub/resolve.h"
#include "text/chat_template.h"
#include "text/tokenizer.h"

namespace thinbit {
namespace {

struct TokenizeArguments {
  std::string model;
  std::string text;
  std::string file;
  std::string chat;
  std::vector<Token> decode;
  bool add_special_tokens = false;
  bool json = false;
};

ChatText render_request(const Documents& documents, const std::string& request_file) {
  const auto chat = ChatTemplate::from_documents(documents);
  if (!chat) fail("{} has no chat template", documents.model);
  return chat->render(parse_ordered_json(read_file(request_file), request_file));
}

// Every character has tokens, so none is dropped. An editor shows neither of these.
void note_invisible_characters(std::string_view text, const std::string& file) {
  if (text.starts_with("\xEF\xBB\xBF")) {
    fmt::print(stderr, "note: {} begins with a byte order mark, which is tokenized too\n", file);
  }
  if (text.contains("\r\n")) {
    fmt::print(stderr, "note: {} has CRLF line ends, whose tokens differ from those of LF\n", file);
  }
}

void decode(const Tokenizer& tokenizer, const TokenizeArguments& arguments) {
  for (const Token token : arguments.decode) {
    require(token >= 0 && std::cmp_less(token, tokenizer.size()),
            "the id {} is outside the vocabulary of {} tokens", token, tokenizer.size());
  }
  const std::string text = tokenizer.decode(arguments.decode);
  if (arguments.json) {
    print_json({{"text", text}, {"token_ids", arguments.decode}});
  } else {
    print_text(text + "\n");
  }
}

void tokenize(const TokenizeArguments& arguments) {
  const Documents documents = documents_of(resolve_model(arguments.model, Needs::tokenizer));
  const Tokenizer tokenizer = Tokenizer::from_documents(documents);
  if (!arguments.decode.empty()) {
    decode(tokenizer, arguments);
    return;
  }
  nlohmann::ordered_json result;
  ChatText input{arguments.text, {}};
  if (!arguments.file.empty()) input.text = read_file(arguments.file);
  if (!arguments.chat.empty()) {
    input = render_request(documents, arguments.chat);
    result["text"] = input.text;
  }
  const std::vector<Token> tokens = tokenizer.encode(
      input.text, {.add_special_tokens = arguments.add_special_tokens, .literal = input.literal});
  if (!arguments.file.empty()) note_invisible_characters(input.text, arguments.file);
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
  auto* chat =
      input->add_option("--chat", arguments->chat,
                        "A JSON file with `messages`, to render with the model's chat template");
  auto* ids = input->add_option("--decode", arguments->decode, "Token ids, to turn back into text")
                  ->delimiter(',');
  input->require_option(1);
  // A chat template writes its own BOS.
  verb.add_flag("--add-special-tokens", arguments->add_special_tokens,
                "Add the tokens, such as BOS, that the tokenizer puts around a text")
      ->excludes(chat)
      ->excludes(ids);
  verb.callback([arguments] { tokenize(*arguments); });
}

}  // namespace thinbit
