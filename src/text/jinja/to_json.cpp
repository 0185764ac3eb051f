#include "text/jinja/to_json.h"

#include <cmath>

#include "base/error.h"
#include "text/jinja/characters.h"
#include "text/jinja/compare.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

namespace thinbit::jinja {
namespace {

void append_escaped(std::string& out, char32_t character, bool ascii_only) {
  const auto code = static_cast<uint32_t>(character);
  const size_t index = std::u32string_view(U"\"\\\n\r\t\b\f").find(character);
  if (index != std::string::npos) {
    out += {'\\', "\"\\nrtbf"[index]};
  } else if (code >= ' ' && (code <= '~' || !ascii_only)) {
    append_character(out, character);
  } else if (code < 0x10000) {
    out += fmt::format("\\u{:04x}", code);
  } else {
    out += fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + ((code - 0x10000) >> 10),
                       0xDC00 + (code & 0x3FF));
  }
}

Text scalar_text(const Value& value) {
  if (value.is(Kind::none)) return Text("null");
  if (value.is(Kind::boolean)) return Text(value.truth() ? "true" : "false");
  if (!value.is_number()) value.fail_expecting("something that JSON can hold");
  if (std::isnan(value.to_real())) return Text("NaN");
  if (std::isinf(value.to_real())) return Text(value.to_real() > 0 ? "Infinity" : "-Infinity");
  return printed(value);
}

class JsonWriter {
 public:
  explicit JsonWriter(Arguments& arguments)
      : ascii_only_(arguments.take_flag("ensure_ascii")),
        indent_(arguments.take("indent", Value())) {
    if (indent_.is_integral()) indent_ = apply(Operator::multiply, Value::string(" "), indent_);
    const Value separators = arguments.take("separators", Value());
    if (separators.is(Kind::none)) {
      comma_ = Text(indent_.is(Kind::none) ? ", " : ",");
    } else {
      const Value pair = separators.iterate();
      require(pair.length() == 2, "tojson needs two separators");
      comma_ = pair.items()[0].text();
      colon_ = pair.items()[1].text();
    }
    sort_keys_ = arguments.take_flag("sort_keys");
  }

  void write(Text& out, const Value& value, int level) const {
    if (value.is(Kind::string)) {
      write_string(out, value.text());
    } else if (value.is(Kind::list) || value.is(Kind::tuple)) {
      write_each(out, value.items(), "[]", level,
                 [&](const Value& item) { write(out, item, level + 1); });
    } else if (value.is(Kind::dict)) {
      write_dict(out, value.dict(), level);
    } else {
      out.append(scalar_text(value));
    }
  }

 private:
  void write_string(Text& out, const Text& text) const {
    out.append("\"");
    out.append(text.rewritten([&](std::string& escaped, char32_t character, size_t) {
      append_escaped(escaped, character, ascii_only_);
    }));
    out.append("\"");
  }

  void write_dict(Text& out, const Dict& dict, int level) const {
    List keys = dict.view(Kind::dict_keys);
    if (sort_keys_) keys = sorted_by(keys, keys, false);
    write_each(out, keys, "{}", level, [&](const Value& key) {
      write_string(out, key.is(Kind::string) ? key.text() : scalar_text(key));
      out.append(colon_);
      const Value* value = dict.find(key);
      if (value == nullptr) fail("NaN as a key is not supported");
      write(out, *value, level + 1);
    });
  }

  template <class Write>
  void write_each(Text& out, const List& items, std::string_view brackets, int level,
                  Write write_item) const {
    out.append(brackets.substr(0, 1));
    for (size_t i = 0; i < items.size(); ++i) {
      if (i > 0) out.append(comma_);
      start_line(out, level + 1);
      write_item(items[i]);
    }
    if (!items.empty()) start_line(out, level);
    out.append(brackets.substr(1));
  }

  void start_line(Text& out, int level) const {
    if (indent_.is(Kind::none)) return;
    out.append("\n");
    for (int i = 0; i < level && !indent_.text().empty(); ++i) out.append(indent_.text());
  }

  bool ascii_only_;
  Value indent_;
  Text comma_;
  Text colon_{": "};
  bool sort_keys_ = false;
};

}  // namespace

Value to_json(const Value& value, Arguments& arguments) {
  Text out;
  JsonWriter(arguments).write(out, value, 0);
  return Value(std::move(out));
}

}  // namespace thinbit::jinja
