#include "text/tokenizer/normalizer.h"

#include <algorithm>
#include <utility>

#include "text/tokenizer/categories.h"
#include "text/tokenizer/character_map.h"
#include "text/tokenizer/regex.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

using Step = Normalizer::Step;

// ASCII never combines with what is before it. So each run of other characters is normalized by
// itself, with the one character before it.
Step form_step(NormalForm form) {
  return [form](std::string_view text, Editor& editor) {
    for (size_t end = 0;;) {
      size_t begin = std::find_if_not(text.begin() + end, text.end(), is_ascii) - text.begin();
      if (begin == text.size()) return;
      end = std::find_if(text.begin() + begin, text.end(), is_ascii) - text.begin();
      if (begin > 0) --begin;
      const std::string_view run = text.substr(begin, end - begin);
      const std::string normal = to_normal_form(run, form);
      // An edit that took in unchanged bytes would spread a literal range over them.
      const size_t same = std::ranges::mismatch(run, normal).in1 - run.begin();
      if (normal != run) editor.replace({begin + same, end}, std::string_view(normal).substr(same));
    }
  };
}

// append(code, replacement) gives what becomes of each character.
template <class Append>
Step character_step(Append append) {
  return [append](std::string_view text, Editor& editor) {
    std::string replacement;
    for (size_t at = 0; at < text.size();) {
      const auto [code, length] = first_character(text.substr(at));
      replacement.clear();
      append(code, replacement);
      if (replacement != text.substr(at, length)) editor.replace({at, at + length}, replacement);
      at += length;
    }
  };
}

Step removal_step(bool (*is_removed)(char32_t)) {
  return character_step([is_removed](char32_t code, std::string& replacement) {
    if (!is_removed(code)) append_utf8(code, replacement);
  });
}

Step replace_step(const Component& component) {
  return [regex = Regex::from_component(component.object("pattern")),
          content = component.text("content")](std::string_view text, Editor& editor) {
    regex.for_each_match(text, [&](TextRange match) { editor.replace(match, content); });
  };
}

Step strip_step(bool left, bool right) {
  return [=](std::string_view text, Editor& editor) {
    const size_t begin = left ? skip_space_forward(text, 0) : 0;
    editor.replace({0, begin}, "");
    if (right) editor.replace({skip_space_backward(text, text.size(), begin), text.size()}, "");
  };
}

// Unlike SentencePiece, `tokenizers` replaces a whole grapheme of up to five bytes if a rule
// matches its beginning, and otherwise goes by characters.
Step precompiled_step(CharacterMap rules) {
  return [map = std::move(rules)](std::string_view text, Editor& editor) {
    const auto replace = [&](size_t at, size_t length) {
      const std::optional<std::string_view> replacement = map.find(text.substr(at, length));
      if (replacement) editor.replace({at, at + length}, *replacement);
      return replacement.has_value();
    };
    for (size_t at = 0; at < text.size();) {
      const size_t end = at + first_grapheme_length(text.substr(at));
      if (end - at <= 5 && replace(at, end - at)) at = end;
      for (size_t length = 0; at < end; at += length) {
        length = first_character(text.substr(at)).length;
        replace(at, length);
      }
    }
  };
}

Step read_step(const Component& component) {
  const std::string type = component.text("type");
  if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
    return form_step({.composed = type.ends_with('C'), .compatible = type.starts_with("NFK")});
  }
  if (type == "Lowercase") return character_step(append_lower_case);
  if (type == "StripAccents") return removal_step(is_mark);
  if (type == "Replace") return replace_step(component);
  if (type == "Strip")
    return strip_step(component.flag("strip_left"), component.flag("strip_right"));
  if (type == "Precompiled") {
    return precompiled_step(CharacterMap(component.text("precompiled_charsmap")));
  }
  if (type != "Prepend") component.refuse("type");
  return [prefix = component.text("prepend")](std::string_view /*text*/, Editor& editor) {
    editor.replace({0, 0}, prefix);
  };
}

}  // namespace

Normalizer::Normalizer(const Component& root) {
  for (const Component& component : root.steps("normalizer", "normalizers")) {
    if (component.text("type") == "BertNormalizer") {
      add_bert(component);
    } else {
      steps_.push_back(read_step(component));
    }
  }
}

void Normalizer::add_bert(const Component& component) {
  if (component.flag("clean_text")) {
    steps_.push_back(character_step([](char32_t code, std::string& replacement) {
      if (!is_unprintable(code)) append_utf8(is_white_space(code) ? ' ' : code, replacement);
    }));
  }
  if (component.flag("handle_chinese_chars")) {
    steps_.push_back(character_step([](char32_t code, std::string& replacement) {
      append_utf8(code, replacement);
      if (is_ideograph(code)) replacement = ' ' + replacement + ' ';
    }));
  }
  const bool lowercase = component.flag("lowercase");
  if (component.flag("strip_accents", lowercase)) {
    steps_.push_back(form_step({.composed = false, .compatible = false}));
    steps_.push_back(removal_step(is_nonspacing_mark));
  }
  if (lowercase) steps_.push_back(character_step(append_lower_case));
}

std::string Normalizer::apply(std::string_view text, std::vector<TextRange>& ranges) const {
  // NFKC can make a text 11 times as long. Steps that each multiply it could fill the memory.
  const size_t max_bytes = 1024 + (32 * text.size());
  std::string result(text);
  for (const Step& step : steps_) {
    if (result.empty()) break;
    Editor editor(result, ranges, max_bytes);
    step(result, editor);
    result = std::move(editor).finish();
    std::erase_if(ranges, [](TextRange range) { return range.begin == range.end; });
  }
  return result;
}

}  // namespace thinbit::tokenizing
