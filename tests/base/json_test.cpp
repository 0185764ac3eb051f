#include "base/json.h"

#include "support/errors.h"
#include "support/scratch.h"

namespace thinbit {
namespace {

std::string nested(int depth) { return std::string(depth, '[') + std::string(depth, ']'); }

TEST(Json, ReadsAFileAsWindowsSavesIt) {
  const Scratch scratch;
  const auto path = scratch.write("config.json", "\xef\xbb\xbf{\r\n\"width\": 576\r\n}\r\n");
  EXPECT_EQ(read_json_object(path).at("width").get<int>(), 576);
}

TEST(Json, NamesTheFileAndTheCause) {
  const Scratch scratch;
  const auto reading = [&](std::string_view bytes) {
    return [path = scratch.write("config.json", bytes)] { read_json_object(path); };
  };
  EXPECT_THAT(reading(""), fails_with("config.json is not valid JSON"));
  EXPECT_THAT(reading("{\n\"a\": 1,\n}"), fails_with("line 3"));
  EXPECT_THAT(reading("[]"), fails_with("config.json must hold a JSON object"));
  EXPECT_THAT(reading("\xff\xfe{"), fails_with("UTF-16"));
  EXPECT_THAT(reading(lfs_pointer), fails_with("config.json is a Git LFS pointer"));
  EXPECT_THAT(reading("\"\xff"), testing::Not(fails_with("\xff")));
}

TEST(Json, BoundsTheDepth) {
  EXPECT_TRUE(parse_json(nested(max_json_depth), "text").is_array());
  EXPECT_THAT([] { parse_json(nested(max_json_depth + 1), "text"); }, fails_with("128 deep"));
  EXPECT_THAT([] { parse_ordered_json(nested(1'000'000), "text"); }, fails_with("128 deep"));
}

TEST(Json, CountsNoBracketsInsideStrings) {
  EXPECT_TRUE(parse_json(R"("\")" + nested(1000) + '"', "text").is_string());
  EXPECT_THAT([] { parse_json(R"(["\\", )" + nested(1000) + "]", "text"); }, fails_with("deep"));
}

TEST(Json, KeepsTheOrderOfABoundedNumberOfKeys) {
  EXPECT_EQ(parse_ordered_json(R"({"b": 1, "a": 2})", "text").dump(), R"({"b":1,"a":2})");
  std::string wide = R"({"": 0)";
  for (int i = 0; i < max_ordered_json_keys; ++i) wide += fmt::format(R"(,"{}": [])", i);
  wide += "}";
  EXPECT_EQ(std::ssize(parse_json(wide, "text")), max_ordered_json_keys + 1);
  EXPECT_THAT([&] { parse_ordered_json(wide, "text"); }, fails_with("more than 4096 keys"));
}

}  // namespace
}  // namespace thinbit
