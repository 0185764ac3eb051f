#include "text/tokenizer/model.h"

#include <string>

#include "base/error.h"
#include "text/tokenizer/bpe.h"
#include "text/tokenizer/unigram.h"
#include "text/tokenizer/word_piece.h"

namespace thinbit::tokenizing {
namespace {

// WordPiece and Unigram may look up every length to this one, from every character of the text.
constexpr size_t max_piece_bytes = 256;

// The oldest files, such as GPT-2's and BERT's, name no type.
std::string_view implied_type(const Component& settings) {
  if (settings.has("max_input_chars_per_word")) return "WordPiece";
  if (settings.has("unk_id")) return "Unigram";
  return settings.has("merges") ? "BPE" : "";
}

}  // namespace

ModelType model_type(const Component& settings) {
  const std::string type = settings.text("type", implied_type(settings));
  if (type == "WordPiece") return ModelType::word_piece;
  if (type == "Unigram") return ModelType::unigram;
  if (type != "BPE") settings.refuse("type");
  check_bpe(settings);
  return ModelType::bpe;
}

std::unique_ptr<const Model> Model::load(const Component& settings, Definition& definition) {
  Vocabulary& vocabulary = definition.vocabulary;
  const ModelType type = model_type(settings);
  if (type == ModelType::bpe) {
    return std::make_unique<Bpe>(settings, std::move(vocabulary), std::move(definition.merges));
  }
  require(vocabulary.longest_spelling() <= max_piece_bytes,
          "a token of model.vocab has {} bytes, and the limit is {}", vocabulary.longest_spelling(),
          max_piece_bytes);
  if (type == ModelType::word_piece) {
    return std::make_unique<WordPiece>(settings, std::move(vocabulary));
  }
  return std::make_unique<Unigram>(settings, std::move(vocabulary), std::move(definition.scores));
}

}  // namespace thinbit::tokenizing
