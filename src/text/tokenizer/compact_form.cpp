// Every number but a score is a little-endian u32.
//
//   header     version (1 or 2), bytes of settings, number of tokens, number of merges
//   settings   JSON
//   tokens     each: id, bytes of spelling, the spelling
//   scores     in version 2: an f64 for each token
//   merges     each: left id, right id, result's id, rank
#include <bit>
#include <cstring>
#include <initializer_list>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "text/tokenizer/definition.h"

namespace thinbit::tokenizing {
namespace {

static_assert(std::endian::native == std::endian::little);

// A tokenizer without scores is written in version 1, which older releases read.
constexpr uint32_t version_with_scores = 2;
constexpr size_t bytes_per_merge = 4 * sizeof(uint32_t);

void append_numbers(std::string& bytes, std::initializer_list<int64_t> numbers) {
  for (const int64_t number : numbers) {
    const auto narrow = static_cast<uint32_t>(number);
    bytes.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
  }
}

struct Reader {
  std::string_view take(size_t count) {
    require(count <= rest.size(), "it is cut short");
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  uint32_t number() {
    uint32_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  Token token() { return static_cast<Token>(number()); }

  std::string_view rest;
};

Vocabulary read_vocabulary(Reader& reader, uint32_t count) {
  StringList spellings;
  std::vector<Token> ids;
  while (ids.size() < count) {
    ids.push_back(reader.token());
    spellings.push_back(reader.take(reader.number()));
  }
  return {std::move(spellings), std::move(ids)};
}

std::vector<double> read_scores(Reader& reader, uint32_t count) {
  const std::string_view bytes = reader.take(count * sizeof(double));
  std::vector<double> scores(count);
  std::memcpy(scores.data(), bytes.data(), bytes.size());
  return scores;
}

std::vector<Merge> read_merges(Reader& reader, uint32_t count, const Vocabulary& vocabulary) {
  require(reader.rest.size() == count * bytes_per_merge, "{} merges do not fill its last {} bytes",
          count, reader.rest.size());
  std::vector<Merge> merges(count);
  for (Merge& merge : merges) {
    merge = {reader.token(), reader.token(), reader.token(), reader.number()};
    for (const Token token : {merge.left, merge.right, merge.result}) {
      require(vocabulary.has(token), "a merge needs the id {}, which is not in the vocabulary",
              token);
    }
  }
  return merges;
}

}  // namespace

Definition read_compact_form(std::string_view bytes) {
  Reader reader{bytes};
  const uint32_t version = reader.number();
  require(version == 1 || version == version_with_scores,
          "it is of version {}, and this thinbit reads versions 1 and 2", version);
  const uint32_t settings_bytes = reader.number();
  const uint32_t token_count = reader.number();
  const uint32_t merge_count = reader.number();
  auto settings = std::make_shared<Json>(parse_json(reader.take(settings_bytes), "its JSON part"));
  Vocabulary vocabulary = read_vocabulary(reader, token_count);
  std::vector<double> scores;
  if (version == version_with_scores) scores = read_scores(reader, token_count);
  std::vector<Merge> merges = read_merges(reader, merge_count, vocabulary);
  return {std::move(settings), std::move(vocabulary), std::move(merges), std::move(scores)};
}

std::string write_compact_form(const Definition& definition) {
  const auto& [settings, vocabulary, merges, scores] = definition;
  const uint32_t version = scores.empty() ? 1 : version_with_scores;
  const std::string json = settings->dump();
  std::string bytes;
  append_numbers(bytes, {version, std::ssize(json), static_cast<int64_t>(vocabulary.count()),
                         std::ssize(merges)});
  bytes += json;
  for (Token token = 0; std::cmp_less(token, vocabulary.id_limit()); ++token) {
    if (!vocabulary.has(token)) continue;
    append_numbers(bytes, {token, std::ssize(vocabulary.spelling(token))});
    bytes += vocabulary.spelling(token);
  }
  bytes.append(reinterpret_cast<const char*>(scores.data()), scores.size() * sizeof(double));
  for (const auto& [left, right, result, rank] : merges) {
    append_numbers(bytes, {left, right, result, rank});
  }
  return bytes;
}

}  // namespace thinbit::tokenizing
