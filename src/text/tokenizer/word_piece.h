// BERT's model: a word is its longest known beginning, and then the same for the rest.
#pragma once

#include <string>

#include "text/tokenizer/model.h"

namespace thinbit::tokenizing {

class WordPiece final : public Model {
 public:
  WordPiece(const Component& settings, Vocabulary vocabulary);

  Encoder encoder(std::vector<Token>& tokens) const override;

 private:
  // Returns false if some part of the word begins with no token.
  bool append_pieces(std::string_view word, std::vector<Token>& tokens) const;

  std::string prefix_;  // Marks a token that continues a word.
  double max_characters_;
  std::optional<Token> unknown_;
};

}  // namespace thinbit::tokenizing
