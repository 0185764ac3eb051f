// Any function of a few numbers, on each element. It serves the ops that are rare or small, such as
// those on shapes and masks.
#pragma once

#include <functional>
#include <type_traits>
#include <utility>

#include "ops/step.h"

namespace thinbit {

// Each input has the result's shape, or is one number.
class Formula final : public Operator {
 public:
  // The function's arguments and its result are each float or int64_t.
  template <class Function>
  Formula(std::string formula_name, Function function)
      : Formula(std::move(formula_name), function, &Function::operator()) {}

  std::string name() const override { return name_; }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool needs_dense(size_t /*input*/, const Type& /*type*/) const override { return true; }
  bool writes_dense() const override { return true; }

  const std::vector<Element>& arguments() const { return arguments_; }

 private:
  template <class T>
  static constexpr Element element_of = std::is_same_v<T, float> ? Element::f32 : Element::i64;

  template <class T>
  struct Argument {
    explicit Argument(const Buffer& buffer)
        : values(buffer.row<T>(0)), mask(buffer.type.count() == 1 ? 0 : -1) {}
    const T* values;
    int64_t mask;
  };

  template <class Function, class Result, class... Types>
  Formula(std::string formula_name, Function function,
          Result (Function::* /*call*/)(Types...) const)
      : name_(std::move(formula_name)),
        arguments_{element_of<Types>...},
        result_(element_of<Result>),
        loop_([function](const Binding& binding, Range range) {
          const auto run = [&](Argument<Types>... inputs) {
            Result* const results = binding.result.row<Result>(0);
            for (int64_t i = range.begin; i < range.end; ++i)
              results[i] = function(inputs.values[i & inputs.mask]...);
          };
          [&]<size_t... Index>(std::index_sequence<Index...>) {
            run(Argument<Types>(binding.inputs[Index])...);
          }(std::index_sequence_for<Types...>{});
        }) {}

  std::string name_;
  std::vector<Element> arguments_;
  Element result_;
  std::function<void(const Binding&, Range)> loop_;
};

}  // namespace thinbit
