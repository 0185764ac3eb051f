#include "text/jinja/globals.h"

#include <array>
#include <chrono>
#include <ctime>

#include "base/error.h"
#include "text/jinja/arguments.h"
#include "text/jinja/limits.h"
#include "text/jinja/print.h"

namespace thinbit::jinja {
namespace {

Value range_function(const Value& /*self*/, Arguments& arguments) {
  const Value first = arguments.take("start");
  const std::optional<Value> second = arguments.take_if_given("stop");
  const int64_t stop = second.value_or(first).to_integer();
  const int64_t step = arguments.take_integer("step", 1);
  require(step != 0, "the step of range() cannot be zero");
  List numbers;
  for (int64_t next = second ? first.to_integer() : 0; step > 0 ? next < stop : next > stop;) {
    if (numbers.size() == max_range_length) {
      fail("range() has more than {} numbers", max_range_length);
    }
    numbers.push_back(Value::integer(next));
    if (__builtin_add_overflow(next, step, &next)) break;
  }
  return Value(std::move(numbers), Kind::range);
}

Value dict_function(const Value& /*self*/, Arguments& arguments) {
  Dict dict;
  if (arguments.has_positional()) {
    const Value source = arguments.take("");
    source.require_defined();
    const Value pairs =
        source.is(Kind::dict) ? Value(source.dict().view(Kind::dict_items)) : source.iterate();
    for (const Value& item : pairs.items()) {
      const Value pair = item.iterate();
      require(pair.length() == 2, "dict() needs pairs");
      dict.set(pair.items()[0], pair.items()[1]);
    }
  }
  const Dict named = arguments.take_named();
  for (const auto& [name, value] : named.entries()) dict.set(name, value);
  return Value(std::move(dict));
}

class NamespaceFunction : public Object {
 public:
  explicit NamespaceFunction(std::deque<Dict>& store) : store_(store) {}

  std::string_view type_name() const override { return "function"; }

  Value call(Arguments& arguments) override {
    const Value initial = dict_function(Value(), arguments);
    arguments.require_all_taken("namespace");
    auto made = std::make_shared<Namespace>(store_.emplace_back());
    for (const auto& [name, value] : initial.dict().entries()) made->set(name, value);
    return Value(std::move(made));
  }

 private:
  std::deque<Dict>& store_;
};

Value raise_exception(const Value& /*self*/, Arguments& arguments) {
  fail("{}", printed(arguments.take("message")).bytes());
}

// Python fills in %f itself, and leaves %z and %Z empty for a time without a zone.
Value strftime_now(const Value& /*self*/, Arguments& arguments) {
  const Value format = arguments.take("format");
  const std::string_view bytes = format.text().bytes();
  std::array<char, 1024> buffer{};
  require(bytes.size() < buffer.size(), "the format of strftime_now is too long");
  spend(buffer.size());
  const auto microseconds = std::chrono::duration_cast<std::chrono::microseconds>(
                                std::chrono::system_clock::now().time_since_epoch())
                                .count();
  std::string pattern = " ";  // so that strftime returns zero only for want of room
  for (size_t at = 0; at < bytes.size();) {
    const std::string_view field = bytes.substr(at, bytes[at] == '%' ? 2 : 1);
    at += field.size();
    if (field == "%f") {
      pattern += fmt::format("{:06}", microseconds % 1'000'000);
    } else if (field != "%z" && field != "%Z") {
      pattern += field;
    }
  }
  const std::time_t seconds = microseconds / 1'000'000;
  std::tm local{};
  localtime_r(&seconds, &local);
  const size_t size = std::strftime(buffer.data(), buffer.size(), pattern.c_str(), &local);
  require(size > 0, "the result of strftime_now is too long");
  return Value(Text(std::string_view(buffer.data(), size).substr(1),
                    format.text().from_request().empty() ? Origin::model : Origin::request));
}

}  // namespace

Value Namespace::attribute(std::string_view name) {
  const Value* value = attributes_.find(name);
  return value != nullptr ? *value : Value::undefined(name);
}

void Namespace::set(const Value& name, Value value) {
  require(!name.text().bytes().starts_with('_'),
          "the attribute '{}' of a namespace may not start with an underscore",
          name.text().bytes());
  attributes_.set(name, std::move(value));
}

Dict make_globals(std::deque<Dict>& namespace_store) {
  static const BuiltinTable functions = {{"range", range_function},
                                         {"dict", dict_function},
                                         {"raise_exception", raise_exception},
                                         {"strftime_now", strftime_now},
                                         {"cycler", nullptr},
                                         {"joiner", nullptr},
                                         {"lipsum", nullptr}};
  Dict globals;
  for (const auto& [name, function] : functions) {
    globals.set(name, bind_builtin(name, function, Value()));
  }
  globals.set("namespace", Value(std::make_shared<NamespaceFunction>(namespace_store)));
  return globals;
}

}  // namespace thinbit::jinja
