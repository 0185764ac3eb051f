// SentencePiece's other model: of all ways to cut a word into tokens, the one whose scores have
// the highest sum.
#pragma once

#include "text/tokenizer/model.h"

namespace thinbit::tokenizing {

class Unigram final : public Model {
 public:
  // `scores` are by id.
  Unigram(const Component& settings, Vocabulary vocabulary, std::vector<double> scores);

  Encoder encoder(std::vector<Token>& tokens) const override;

 private:
  // The best way to cut the bytes before some position, by its last piece.
  struct Path {
    double score = 0;
    uint32_t length = 0;  // 0 until there is a way.
    Token token = 0;
  };

  void find_paths(std::string_view word, std::vector<Path>& paths) const;

  std::vector<double> scores_;
  double unknown_score_ = 0;
  Token unknown_ = 0;  // One stands for a whole run of characters.
};

}  // namespace thinbit::tokenizing
