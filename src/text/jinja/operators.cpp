#include "text/jinja/operators.h"

#include <array>
#include <cmath>

#include "base/error.h"
#include "text/jinja/compare.h"
#include "text/jinja/print.h"
#include "text/jinja/string_algorithms.h"

namespace thinbit::jinja {
namespace {

void refuse_overflow(bool overflowed) {
  require(!overflowed, "integers past 64 bits are not supported");
}

int64_t integer_power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) refuse_overflow(__builtin_mul_overflow(result, base, &result));
    if (exponent > 1) refuse_overflow(__builtin_mul_overflow(base, base, &base));
  }
  return result;
}

int64_t integer_arithmetic(Operator operation, int64_t a, int64_t b) {
  int64_t result = 0;
  if (operation == Operator::add) {
    refuse_overflow(__builtin_add_overflow(a, b, &result));
  } else if (operation == Operator::subtract) {
    refuse_overflow(__builtin_sub_overflow(a, b, &result));
  } else if (operation == Operator::multiply) {
    refuse_overflow(__builtin_mul_overflow(a, b, &result));
  } else if (operation == Operator::power) {
    result = integer_power(a, b);
  } else {
    if (b == 0) fail("division by zero");
    refuse_overflow(a == INT64_MIN && b == -1);
    // Python rounds the quotient down, so the remainder has the divisor's sign.
    const int64_t borrow = a % b != 0 && (a < 0) != (b < 0) ? 1 : 0;
    result = operation == Operator::modulo ? (a % b) + (borrow * b) : (a / b) - borrow;
  }
  return result;
}

double real_arithmetic(Operator operation, double a, double b) {
  if (operation == Operator::add) return a + b;
  if (operation == Operator::subtract) return a - b;
  if (operation == Operator::multiply) return a * b;
  if (operation == Operator::power) {
    const double result = std::pow(a, b);
    require(std::isfinite(result), "the power is not a finite real number");
    return result;
  }
  require(b != 0, "division by zero");
  if (operation == Operator::divide) return a / b;
  const double remainder = std::fmod(a, b);
  const bool borrow = remainder != 0 && (remainder < 0) != (b < 0);
  if (operation == Operator::modulo) return std::copysign(borrow ? remainder + b : remainder, b);
  return std::copysign(std::round((a - remainder) / b) - (borrow ? 1 : 0), a / b);
}

bool is_joinable(const Value& value) { return value.is_indexed() && !value.is(Kind::range); }

Value add_sequences(Value left, const Value& right) {
  if (!left.is(Kind::string)) {
    left.append(right.items());
    return left;
  }
  if (right.is_markup() && !left.is_markup()) left = Value::markup(escape_html(left.text()));
  if (left.is_markup() && !right.is_markup()) {
    left.append(escape_html(right.text()));
  } else {
    left.append(right.text());
  }
  return left;
}

Value repeat(const Value& sequence, int64_t count) {
  Value result = sequence.is(Kind::string) ? Value(Text()) : Value(List(), sequence.kind());
  if (sequence.is_markup()) result = Value::markup(Text());
  for (int64_t i = 0; i < count && sequence.truth(); ++i) {
    result = add_sequences(std::move(result), sequence);
  }
  return result;
}

Value arithmetic(Operator operation, Value left, const Value& right) {
  if (left.is_number() && right.is_number()) {
    const bool integral = left.is_integral() && right.is_integral() &&
                          operation != Operator::divide &&
                          (operation != Operator::power || right.number() >= 0);
    if (!integral) return Value::real(real_arithmetic(operation, left.to_real(), right.to_real()));
    return Value::integer(integer_arithmetic(operation, left.to_integer(), right.to_integer()));
  }
  if (operation == Operator::add && is_joinable(left) && left.kind() == right.kind()) {
    return add_sequences(std::move(left), right);
  }
  if (operation == Operator::multiply) {
    if (is_joinable(left) && right.is_integral()) return repeat(left, right.to_integer());
    if (is_joinable(right) && left.is_integral()) return repeat(right, left.to_integer());
  }
  if (operation == Operator::modulo && left.is(Kind::string)) {
    require(!left.is_markup(), "formatting with a string marked safe is not supported");
    return Value(format_percent(left.text(), right));
  }
  left.require_defined();
  right.require_defined();
  fail("cannot apply {} to values of types {} and {}", spelling(operation), left.type_name(),
       right.type_name());
}

}  // namespace

std::string_view spelling(Operator operation) {
  static constexpr std::array<std::string_view, 16> spellings = {
      "+", "-", "*", "/", "//", "%", "**", "~", "==", "!=", "<", "<=", ">", ">=", "in", "not in"};
  return spellings.at(static_cast<size_t>(operation));
}

Value apply(Operator operation, Value left, const Value& right) {
  switch (operation) {
    case Operator::concatenate:
      if (!left.is(Kind::string) || left.is_markup()) left = Value(printed(left));
      left.append(to_string(right).text());
      return left;
    case Operator::equal:
    case Operator::not_equal:
      return Value::boolean(equal(left, right) == (operation == Operator::equal));
    case Operator::less:
      return Value::boolean(std::is_lt(order(left, right)));
    case Operator::less_equal:
      return Value::boolean(std::is_lteq(order(left, right)));
    case Operator::greater:
      return Value::boolean(std::is_gt(order(left, right)));
    case Operator::greater_equal:
      return Value::boolean(std::is_gteq(order(left, right)));
    case Operator::in:
    case Operator::not_in:
      return Value::boolean(contains(right, left) == (operation == Operator::in));
    default:
      return arithmetic(operation, std::move(left), right);
  }
}

Value negate(const Value& value) {
  if (!value.is_integral()) return Value::real(-value.to_real());
  return Value::integer(integer_arithmetic(Operator::subtract, 0, value.to_integer()));
}

}  // namespace thinbit::jinja
