// Parses tokenizer.json.
#include <charconv>
#include <cmath>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "text/tokenizer/model.h"

namespace thinbit::tokenizing {
namespace {

// `tokenizers` rounds a decimal's digits to a double and then divides, which can miss the nearest
// double. That last bit decides between cuts whose scores would otherwise have equal sums.
double rounded_twice(double value, std::string spelling) {
  const size_t decimals = spelling.size() - spelling.find('.') - 1;
  std::erase(spelling, '.');
  int64_t digits = 0;
  const char* end = spelling.data() + spelling.size();
  const auto [stop, error] = std::from_chars(spelling.data(), end, digits);
  if (stop != end || error != std::errc()) return value;
  return static_cast<double>(digits) / std::pow(10.0, decimals);
}

// Builds a tree of everything but the contents of model.vocab and model.merges.
class DefinitionReader final : public nlohmann::json_sax<Json> {
 public:
  Definition finish() && {
    // Another kind of model is better refused by its name than by the merges that do not fit.
    model_type(Component(*settings_, "").object("model"));
    Vocabulary vocabulary(std::move(spellings_), std::move(ids_));
    std::vector<Merge> merges = merges_.resolve(vocabulary);
    return {settings_, std::move(vocabulary), std::move(merges), std::move(scores_)};
  }

  bool null() override { return put(nullptr); }
  bool boolean(bool value) override { return put(value); }
  bool number_integer(int64_t value) override { return put(value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }

  bool number_float(double value, const std::string& spelling) override {
    return put(place_ == Place::piece ? rounded_twice(value, spelling) : value);
  }

  bool number_unsigned(uint64_t value) override {
    if (place_ != Place::vocabulary || value > max_token) return put(value);
    spellings_.push_back(key_);
    ids_.push_back(static_cast<Token>(value));
    return true;
  }

  bool string(std::string& value) override {
    if (place_ == Place::merge_pair) {
      if (++halves_ == 1) {
        left_half_ = value;
      } else {
        merges_.add(left_half_, value);
      }
    } else if (place_ == Place::merges) {
      if (!merges_.add_line(value)) refuse_merge();
    } else if (place_ == Place::piece && spellings_.size() == ids_.size()) {
      spellings_.push_back(value);
    } else {
      put(value);
    }
    return true;
  }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  bool start_object(size_t /*size*/) override {
    const bool is_vocabulary = in_model() && key_ == "vocab";
    open(Json::object());
    if (is_vocabulary) place_ = Place::vocabulary;
    return true;
  }

  bool start_array(size_t /*size*/) override {
    if (place_ == Place::merges) {
      place_ = Place::merge_pair;
      halves_ = 0;
      return true;
    }
    if (place_ == Place::pieces) {
      place_ = Place::piece;
      return true;
    }
    const bool is_in_model = in_model();
    open(Json::array());
    if (is_in_model && key_ == "merges") place_ = Place::merges;
    if (is_in_model && key_ == "vocab") place_ = Place::pieces;
    return true;
  }

  bool end_object() override { return close(); }

  bool end_array() override {
    if (place_ == Place::piece) {
      ids_.push_back(static_cast<Token>(ids_.size()));
      if (scores_.size() != ids_.size()) refuse_piece();
      place_ = Place::pieces;
      return true;
    }
    if (place_ != Place::merge_pair) return close();
    if (halves_ != 2) refuse_merge();
    place_ = Place::merges;
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    fail("not valid JSON: {}", error.what());
  }

 private:
  // Unigram's model.vocab is a list of pieces.
  enum class Place : uint8_t { settings, vocabulary, merges, merge_pair, pieces, piece };

  bool in_model() const { return open_.size() == 2 && top_key_ == "model"; }

  [[noreturn]] static void refuse_merge() {
    fail(R"(each of model.merges must be "left right" or ["left", "right"])");
  }

  [[noreturn]] static void refuse_piece() {
    fail(R"(each item of model.vocab must be ["spelling", score])");
  }

  Json& insert(Json value) {
    require(place_ != Place::vocabulary,
            "the id of '{}' in model.vocab must be an integer from 0 to {}", key_, max_token);
    if (place_ == Place::pieces || place_ == Place::piece) refuse_piece();
    if (place_ != Place::settings) refuse_merge();
    if (open_.empty()) return *settings_ = std::move(value);
    Json& parent = *open_.back();
    if (parent.is_array()) return parent.emplace_back(std::move(value));
    return parent[key_] = std::move(value);
  }

  bool put(Json value) {
    if (place_ == Place::piece && value.is_number() && spellings_.size() > scores_.size()) {
      scores_.push_back(value.get<double>());
    } else {
      insert(std::move(value));
    }
    return true;
  }

  void open(Json container) {
    require(std::ssize(open_) < max_json_depth, "nested deeper than {} levels", max_json_depth);
    if (open_.size() == 1) top_key_ = key_;
    open_.push_back(&insert(std::move(container)));
  }

  bool close() {
    place_ = Place::settings;
    open_.pop_back();
    return true;
  }

  std::shared_ptr<Json> settings_ = std::make_shared<Json>();
  StringList spellings_;
  std::vector<Token> ids_;
  MergeList merges_;
  std::vector<double> scores_;
  Place place_ = Place::settings;
  std::vector<Json*> open_;
  std::string key_;
  std::string top_key_;
  std::string left_half_;
  int halves_ = 0;
};

}  // namespace

Definition read_json_form(std::string_view text) {
  require(std::ssize(text) <= max_json_bytes, "it has {} bytes, and the limit is {}", text.size(),
          max_json_bytes);
  DefinitionReader reader;
  Json::sax_parse(text, &reader);
  return std::move(reader).finish();
}

}  // namespace thinbit::tokenizing
