// Provenance, errors and limits. tests/e2e/test_chat_template.py compares the text with Jinja's.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <string>
#include <utility>
#include <vector>

#include "support/errors.h"
#include "text/jinja/template.h"

namespace thinbit::jinja {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

// Renders with `x` from the request, and puts «» around the bytes that came from it.
std::string render(const std::string& source, const std::string& x = " a,é\n") {
  Dict variables;
  variables.set("x", Value(Text(x, Origin::request)));
  const Text text = Template(source, "test").render(variables);
  std::string marked;
  size_t copied = 0;
  for (const auto& [begin, end] : text.from_request()) {
    marked += fmt::format("{}«{}»", text.bytes().substr(copied, begin - copied),
                          text.bytes().substr(begin, end - begin));
    copied = end;
  }
  return marked.append(text.bytes().substr(copied));
}

void expect_errors(const Cases& cases) {
  for (const auto& [source, message] : cases) {
    EXPECT_THAT([&] { render(source); }, fails_with(message)) << source.substr(0, 200);
  }
}

std::string repeated(const std::string& text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

TEST(Jinja, StringsKeepTheOriginOfEachByte) {
  const Cases cases = {
      {"{{ '<' + x + x ~ 1 }}", "<« a,é\n a,é\n»1"},
      {"{{ ('<' + x)[:3] }}|{{ x[-2] }}", "<« a»|«é»"},
      {"{{ ('<' + x.strip())[::-1] }}", "«é,a»<"},
      {"{{ x.strip().split(',') | join('+') }}", "«a»+«é»"},
      {"{{ x | trim | replace(',', '<s>') | upper }}", "«A»<S>«É»"},
      {"{{ '<s>'.replace('s', x[1]) * 2 }}", "<«a»><«a»>"},
      {"{{ {x: 'k'} | tojson(ensure_ascii=true) }}", "{\"« a,\\u00e9\\n»\": \"k\"}"},
      {"{{ [x] }}", "['« a,é\\n»']"},
      {"{{ dict(**{x[1]: 1}) }}", "{'«a»': 1}"},
      {"{{ '%s!' % x[1] }}{{ (x[1] + '{}').format('b') }}", "«a»!«a»b"},
      {"{{ (x + x) | indent(1) }}", "« a,é»\n « a,é»\n"},
      {"{% macro m(v) %}[{{ v }}]{% endmacro %}{% set y %}{{ m(x[1]) }}{% endset %}{{ y }}",
       "[«a»]"},
      {"{% for c in x | trim %}{{ c }}.{% endfor %}", "«a».«,».«é»."},
      {"{{ strftime_now(x[1] + '%%') }}", "«a%»"},
  };
  for (const auto& [source, marked] : cases) EXPECT_EQ(render(source), marked) << source;
}

// The request's text has only q and ü, and the template neither, so each letter shows its origin.
TEST(Jinja, OriginsSurviveAnySequenceOfOperations) {
  const std::vector<std::string> operations = {"v + x",
                                               "'a ' ~ v ~ 'b'",
                                               "v[1:]",
                                               "v[:-2]",
                                               "v[::-2]",
                                               "v | trim",
                                               "v.strip('a')",
                                               "v.split('a') | join(x)",
                                               "v.replace('b', x)",
                                               "v.replace(x, 'ab')",
                                               "v.upper().lower()",
                                               "v | tojson",
                                               "v.split() | string",
                                               "x.join(v.rsplit('b', 1))"};
  EXPECT_TRUE(rc::check([&] {
    std::string source = "{% set v = 'a' + x + ' b' %}";
    for (const std::string& operation :
         *rc::gen::container<std::vector<std::string>>(8, rc::gen::elementOf(operations))) {
      source += "{% set v = " + operation + " %}";
    }
    const std::string marked = render(source + "{{ v }}", "qüq");
    bool from_request = false;
    for (std::string_view rest = marked; !rest.empty();) {
      const bool is_mark = rest.starts_with("«") || rest.starts_with("»");
      from_request = from_request != is_mark;
      RC_ASSERT(is_mark || from_request == (rest.starts_with('q') || rest.starts_with("ü")));
      rest.remove_prefix(is_mark || rest.starts_with("ü") ? 2 : 1);
    }
  }));
}

TEST(Jinja, ErrorsNameTheConstructAndTheLine) {
  expect_errors({
      {"\n{% include 'a' %}", "test, line 2: the tag 'include' is not supported"},
      {"{# \n #}{{ 'a\nb' }}\r\n{{ x | wordwrap }}", "line 4: the filter 'wordwrap' is not"},
      {"{{ x is lower }}", "the test 'lower' is not supported"},
      {"{{ x.zfill(3) }}", "zfill() is not supported"},
      {"{{ x.find('a', 1) }}", "'find' was given more arguments than are supported"},
      {"{{ x | trim(side=1) }}", "'trim' does not take the argument 'side'"},
      {"{{ '{:>3}'.format(1) }}", "{:>3} has no value or is not supported"},
      {"{{ x | select }}", "printing a generator is not supported"},
      {"{% set g = x | select %}{{ g | first }}{{ g | list }}", "generator twice"},
      {"{% macro m() %}{{ varargs }}{% endmacro %}{{ m() }}", "'varargs' is not supported"},
      {"{% for a in x recursive %}{% endfor %}", "recursive loops are not supported"},
      {"{{ 2 ** 64 }}", "integers past 64 bits are not supported"},
      {"{{ [].append(1) }}", "may not change a list"},
      {"\n\n{{ nobody.name }}", "line 3: 'nobody' is undefined"},
      {"{{ x +\n 1 }}", "line 2: cannot apply + to values of types str and int"},
      {"{{ raise_exception('No ' ~ 1) }}", "line 1: No 1"},
      {"\n{% if x %}\n\na", "the block from line 2 has no 'endif'"},
      {"{% for a in x %}{% endif %}", "'endif' does not belong"},
      {"{% break %}", "outside a loop"},
      {"\n{{ x \n\n", "line 2: '{{' is not closed"},
      {"{{ x $ }}", "expected '}}', found '$'"},
      {"caf\xE9", "test: byte 3 is not UTF-8"},
  });
}

TEST(Jinja, LimitsStopRunawayTemplates) {
  const auto grow = [](const std::string& step) {
    return "{% set ns = namespace(v='a') %}{% for i in range(300) %}{% set ns.v = " + step +
           " %}{% endfor %}";
  };
  expect_errors({
      {repeated("a", 2 << 20), "larger than 1 MiB"},
      {"{{ " + repeated("(", 5000) + " }}", "nested more than 100"},
      {"{{ " + repeated("not ", 5000) + "x }}", "nested more than 100"},
      {"{{ " + repeated("-", 5000) + "1 }}", "nested more than 100"},
      {"{{ x" + repeated("|trim", 5000) + " }}", "nested more than 100"},
      {repeated("{% if x %}", 5000), "nested more than 100"},
      {"{{ x | map(" + repeated("'map', ", 5000) + ") }}", "nested more than 100"},
      {"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "nested more than 1000"},
      {grow("[ns.v]"), "nested more than 256"},
      {grow("ns.v + ns.v"), "larger than 64 MiB"},
      {"{{ range(100001) }}", "more than 100000 numbers"},
      {"{% set s = x * 100000 %}{% for a in range(9999) %}{{ 'z' in s }}{% endfor %}",
       "more than 50000000 steps"},
  });
}

TEST(Jinja, LongChainsAreNotDeep) {
  EXPECT_EQ(render("{{ 0" + repeated(" + 1", 5000) + " }}"), "5000");
  EXPECT_EQ(render("{% if 0 %}" + repeated("{% elif 0 %}", 5000) + "{% else %}a{% endif %}"), "a");
  EXPECT_EQ(render("{% set ns = namespace(v=0, f=namespace) %}{% set ns.me = ns %}"
                   "{% for i in range(50000) %}{% set ns.v = namespace(v=ns.v) %}{% endfor %}a"),
            "a");
}

// Copying on each pass would take 25 times the limit on steps, or more.
TEST(Jinja, AccumulatingTakesLinearWork) {
  EXPECT_EQ(render("{% set ns = namespace(text='', list=[]) %}{% for i in range(100000) %}"
                   "{% set ns.text = ns.text + '<' + x %}{% set ns.list = ns.list + [i] %}"
                   "{% endfor %}{{ ns.text | length }} {{ ns.list | length }}"),
            "600000 100000");
  EXPECT_EQ(render("{% set a = 'a' ~ 1 %}{% set b = a %}{% set b = b + b %}{{ a }} {{ b }}"),
            "a1 a1a1");
}

TEST(Jinja, EveryTruncationRendersOrFails) {
  const std::string source =
      "{#- c #}{% raw -%} {{ {% endraw %}{% macro m(a, b=1.5e3) %}{{ a[::-1] ~ '\\x41\\n' }}"
      "{% endmacro %}{% for k, v in {'é': [1]}.items() if k is not none %}{{ m(k, b=v.0) }}"
      "{% endfor %}";
  EXPECT_EQ(render(source), "{{ éA\n");
  size_t failures = 0;
  for (size_t size = 0; size < source.size(); ++size) {
    try {
      render(source.substr(0, size));
    } catch (const Error&) {
      ++failures;
    }
  }
  EXPECT_GT(failures, source.size() / 2);
}

}  // namespace
}  // namespace thinbit::jinja
