// The stages of a Tokenizer, which TextStream shares.
#pragma once

#include "text/tokenizer.h"
#include "text/tokenizer/added_tokens.h"
#include "text/tokenizer/decoder.h"
#include "text/tokenizer/model.h"
#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/post_processor.h"
#include "text/tokenizer/pre_tokenizer.h"

namespace thinbit {

struct Tokenizer::Parts {
  Parts(const tokenizing::Component& root, tokenizing::Definition& definition);

  // `source` names the bytes in errors.
  static std::shared_ptr<const Parts> load(tokenizing::Definition (&read)(std::string_view),
                                           std::string_view bytes, std::string_view source);

  size_t id_limit() const;

  // What the decoder reads for a token. Empty for a special token and for an unknown id.
  std::string_view visible_spelling(Token token) const;
  size_t longest_spelling() const;

  std::unique_ptr<const tokenizing::Model> model;
  tokenizing::Normalizer normalizer;
  tokenizing::AddedTokens added;
  tokenizing::PreTokenizer pre_tokenizer;
  tokenizing::PostProcessor post_processor;
  tokenizing::Decoder decoder;
};

}  // namespace thinbit
