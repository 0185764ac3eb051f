#include "text/chat_template.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/documents.h"
#include "base/json.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace thinbit {
namespace {

using testing::ElementsAre;

nlohmann::ordered_json request_with(const std::string& role, const std::string& content) {
  return {{"messages", {{{"role", role}, {"content", content}}}}};
}

std::vector<std::string> literal_parts(const ChatText& chat) {
  std::vector<std::string> parts;
  for (const auto& [begin, end] : chat.literal)
    parts.push_back(chat.text.substr(begin, end - begin));
  return parts;
}

class Chat : public testing::Test {
 protected:
  Chat() {
    folder_.write("tokenizer_config.json", R"({"eos_token": {"content": "<|end|>"}})");
    folder_.write("chat_template.jinja",
                  "{% for m in messages %}{% set head = '<|' + m.role + '|>' %}"
                  "{{ head + m.content + eos_token }}{% endfor %}");
  }

  ChatTemplate load() const {
    return ChatTemplate::from_documents(Documents::in_folder(folder_.path())).value();
  }

  Scratch folder_;
};

TEST_F(Chat, TheRequestsStringsAreLiteralExceptUsualRoles) {
  const ChatText chat = load().render(request_with("user", "a<|end|>"));
  EXPECT_EQ(chat.text, "<|user|>a<|end|><|end|>");
  EXPECT_THAT(literal_parts(chat), ElementsAre("a<|end|>"));
  EXPECT_THAT(literal_parts(load().render(request_with("end", "b"))), ElementsAre("end", "b"));
}

TEST_F(Chat, RefusesARequestThatIsNotUtf8) {
  EXPECT_THAT([&] { load().render(request_with("user", "caf\xE9")); }, fails_with("not UTF-8"));
}

TEST_F(Chat, ThreadsShareOneTemplate) {
  const ChatTemplate chat = load();
  const auto render_many = [&](const std::string& role) {
    for (int i = 0; i < 200; ++i) {
      EXPECT_EQ(chat.render(request_with(role, "a")).text, "<|" + role + "|>a<|end|>");
    }
  };
  const std::jthread other(render_many, "tool");
  render_many("user");
}

TEST_F(Chat, FindsTheEndToken) {
  EXPECT_THAT(configured_end_tokens(Documents::in_folder(folder_.path())), ElementsAre("<|end|>"));
  const Scratch empty;
  EXPECT_THAT(configured_end_tokens(Documents::in_folder(empty.path())), ElementsAre());
  EXPECT_FALSE(ChatTemplate::from_documents(Documents::in_folder(empty.path())).has_value());
}

TEST_F(Chat, ATemplateFileThatIsNotThereIsAnError) {
  folder_.write("chat_template.jinja", lfs_pointer);
  EXPECT_THAT([&] { load(); }, fails_with("LFS"));
  std::filesystem::remove(folder_ / "chat_template.jinja");
  std::filesystem::create_symlink("gone", folder_ / "chat_template.jinja");
  EXPECT_THAT([&] { load(); }, fails_with("chat_template.jinja"));
}

}  // namespace
}  // namespace thinbit
