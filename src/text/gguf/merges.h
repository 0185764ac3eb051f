// The merges of a GGUF file's vocabulary.
#pragma once

#include <vector>

#include "text/gguf/tokens.h"
#include "text/tokenizer/definition.h"

namespace thinbit::tokenizing {

std::vector<Merge> listed_merges(const GgufHeader& header, const Vocabulary& vocabulary);

// SentencePiece joins the two neighbours that make the piece of the highest score. So every way to
// cut a piece into two tokens is a merge, and equal scores give equal ranks.
std::vector<Merge> scored_merges(const GgufHeader& header, const GgufTokens& tokens,
                                 const Vocabulary& vocabulary);

}  // namespace thinbit::tokenizing
