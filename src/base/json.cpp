#include "base/json.h"

#include <array>
#include <limits>

#include "base/error.h"
#include "base/file.h"

namespace thinbit {
namespace {

// Copying and printing a value recurse, so deep nesting is refused before it is built. The parser's
// own hook could count the depth, but with a hook it is quadratic in the length of a list.
void check_structure(std::string_view text, std::string_view source, int max_keys) {
  std::array<int, max_json_depth + 1> keys{};
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      require(depth < max_json_depth, "{} is nested more than {} deep", source, max_json_depth);
      keys[++depth] = 0;
    } else if (c == ']' || c == '}') {
      depth = std::max(depth - 1, 0);
    } else if (c == ':') {
      require(++keys[depth] <= max_keys, "{} has an object with more than {} keys", source,
              max_keys);
    }
  }
}

// The library's message without its code, and without its quote of the input, which can be huge or
// binary.
std::string_view cause_of(const Json::exception& error) {
  std::string_view cause = error.what();
  cause.remove_prefix(cause.find(' ') + 1);
  return cause.substr(0, std::min<size_t>(cause.find("; last read"), 200));
}

template <class Value>
Value parse(std::string_view text, std::string_view source, int max_keys) {
  require(std::ssize(text) <= max_json_bytes, "{} is larger than the limit of {} bytes", source,
          max_json_bytes);
  check_structure(text, source, max_keys);
  try {
    return Value::parse(text);
  } catch (const Json::exception& error) {
    const bool utf16 = text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
    fail("{} is not valid JSON: {}", source,
         utf16 ? "it is UTF-16; save it as UTF-8" : cause_of(error));
  }
}

}  // namespace

Json parse_json(std::string_view text, std::string_view source) {
  return parse<Json>(text, source, std::numeric_limits<int>::max());
}

nlohmann::ordered_json parse_ordered_json(std::string_view text, std::string_view source) {
  return parse<nlohmann::ordered_json>(text, source, max_ordered_json_keys);
}

Json parse_json_object(std::string_view text, std::string_view source) {
  Json json = parse_json(text, source);
  require(json.is_object(), "{} must hold a JSON object", source);
  return json;
}

Json read_json_object(const std::filesystem::path& path) {
  const std::string text = read_file(path, max_json_bytes);
  refuse_lfs_pointer(text, path);
  return parse_json_object(text, path.string());
}

}  // namespace thinbit
