// What a tokenizer is made from. The vocabulary and the merges are nearly all of a file of up to
// tens of megabytes, so they go into flat lists and never into a JSON tree.
#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer.h"
#include "text/tokenizer/string_list.h"
#include "text/tokenizer/vocabulary.h"

namespace thinbit::tokenizing {

struct Merge {
  Token left = 0;
  Token right = 0;
  Token result = 0;
  uint32_t rank = 0;  // The lowest goes first. Merges may share one.
};

struct Definition {
  // All of tokenizer.json, but with model.vocab and model.merges empty.
  std::shared_ptr<nlohmann::json> settings;
  Vocabulary vocabulary;
  std::vector<Merge> merges;
  std::vector<double> scores = {};  // Unigram's, by id.
};

// Collects merges that are given by their spellings, in order of rank.
class MergeList {
 public:
  void add(std::string_view left, std::string_view right);
  // "left right". Returns false for anything else.
  bool add_line(std::string_view line);

  std::vector<Merge> resolve(const Vocabulary& vocabulary) const;

 private:
  StringList halves_;
};

Definition read_json_form(std::string_view text);

// The form that loads fast, which is part of the .thinbit format: docs/tokenizer.md defines it.
inline constexpr const char* compact_form_name = "tokenizer.compact";
Definition read_compact_form(std::string_view bytes);
std::string write_compact_form(const Definition& definition);

}  // namespace thinbit::tokenizing
