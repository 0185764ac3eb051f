// Ops on each element.
#include <cmath>

#include "frontends/onnx/call.h"

namespace thinbit {
namespace {

using enum Operation;

template <class Function>
Importer of_floats(Function function) {
  return [function](const Call& call) {
    require(is_float(call[0].dtype), "{} is unsupported", dtype_name(call[0].dtype));
    return call.make.formula(call.node.op.c_str(), call[0].dtype, {call[0]}, function);
  };
}

// `function` takes floats or integers.
template <class Function>
Importer of_numbers(Function function) {
  return [function](const Call& call) {
    const DType dtype = call[0].dtype;
    const char* const name = call.node.op.c_str();
    if (is_float(dtype))
      return call.make.formula(name, dtype, {call[0]},
                               [=](float x) -> float { return function(x); });
    return call.make.formula(name, dtype, {call[0]}, [=](int64_t x) {
      return wrapped(function(std::max(x, -INT64_MAX)), dtype);
    });
  };
}

template <class Test>
Importer comparison(Test test) {
  return [test](const Call& call) {
    const auto with = [&]<class T>(T) {
      return call.make.formula(call.node.op.c_str(), DType::boolean, {call[0], call[1]},
                               [test](T a, T b) { return test(a, b) ? 1.0F : 0.0F; });
    };
    return element_for(call[0].dtype) == Element::f32 ? with(float{}) : with(int64_t{});
  };
}

Importer activation(Activation kind) {
  return [kind](const Call& call) { return call.make.activate(kind, call[0]); };
}

Tensor combine_all(Operation operation, const Call& call) {
  Tensor result = call[0];
  for (size_t i = 1; i < call.node.inputs.size(); ++i)
    result = call.make.binary(operation, result, call[i]);
  return result;
}

Tensor clamp(const Call& call, const Tensor& x, float lowest, float highest) {
  return call.make.binary(minimum, call.make.binary(maximum, x, lowest), highest);
}

bool is_number(const Call& call, size_t input, float value) {
  return call.has(input) && call[input].count() == 1 && call[input].rank() <= call[0].rank() &&
         TensorBuilder::is_constant(call[input]) && call.number(input) == value;
}

Tensor clip(const Call& call) {
  Tensor x = call[0];
  if (is_float(x.dtype) && is_number(call, 1, 0) && (!call.has(2) || is_number(call, 2, 6))) {
    return call.make.activate(call.has(2) ? Activation::relu6 : Activation::relu, x);
  }
  if (call.has(1)) x = call.make.binary(maximum, x, call[1]);
  return call.has(2) ? call.make.binary(minimum, x, call[2]) : x;
}

Tensor hard_sigmoid(const Call& call) {
  const float slope = call.get("alpha", 0.2F);
  const float offset = call.get("beta", 0.5F);
  if (std::abs(6 * slope - 1) < 1e-5F && offset == 0.5F)
    return call.make.activate(Activation::hard_sigmoid, call[0]);
  return clamp(call, call.make.binary(add, call.make.binary(multiply, call[0], slope), offset), 0,
               1);
}

Tensor leaky(const Call& call, const Tensor& slope) {
  require(is_float(call[0].dtype), "{} is unsupported", dtype_name(call[0].dtype));
  const Tensor below = call.make.binary(multiply, call.make.binary(minimum, call[0], 0), slope);
  return call.make.binary(add, call.make.binary(maximum, call[0], 0), below);
}

Tensor power(const Call& call) {
  if (is_number(call, 1, 2)) return call.make.binary(multiply, call[0], call[0]);
  if (is_float(call[0].dtype) || is_float(call[1].dtype)) {
    const Tensor result = call.make.formula("Pow", DType::f32, {call[0], call[1]},
                                            [](float a, float b) { return std::pow(a, b); });
    return call.make.cast(result, call[0].dtype);
  }
  return call.make.formula(
      "Pow", call[0].dtype, {call[0], call[1]}, [dtype = call[0].dtype](int64_t a, int64_t b) {
        uint64_t result = b >= 0 || a == 1 || a == -1 ? 1 : 0;
        for (auto base = static_cast<uint64_t>(a), rest = static_cast<uint64_t>(b); rest > 0;
             rest /= 2, base *= base) {
          if (rest % 2 == 1) result *= base;
        }
        return wrapped(static_cast<int64_t>(result), dtype);
      });
}

// Without fmod, the result has the sign of the divisor.
Tensor modulo(const Call& call) {
  const auto signed_as = [keeps = call.integer("fmod") != 0](auto rest, auto b) {
    return !keeps && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  };
  const std::vector<Tensor> inputs = {call[0], call[1]};
  if (is_float(call[0].dtype)) {
    return call.make.formula("Mod", call[0].dtype, inputs,
                             [=](float a, float b) { return signed_as(std::fmod(a, b), b); });
  }
  return call.make.formula("Mod", call[0].dtype, inputs, [=](int64_t a, int64_t b) {
    return b == 0 || b == -1 ? 0 : signed_as(a % b, b);
  });
}

Tensor where(const Call& call) {
  const auto with = [&]<class T>(T) {
    return call.make.formula("Where", call[1].dtype, {call[0], call[1], call[2]},
                             [](float test, T a, T b) { return test != 0 ? a : b; });
  };
  return element_for(call[1].dtype) == Element::f32 ? with(float{}) : with(int64_t{});
}

Tensor cast(const Call& call, OnnxType type) {
  require(type.bits == 0, "a cast to {} bits is unsupported", type.bits);
  return call.make.cast(call[0], type.dtype);
}

void add_functions(Importers& table) {
  table["Abs"] = of_numbers([](auto x) { return std::abs(x); });
  table["Neg"] = of_numbers([](auto x) { return -x; });
  table["Sign"] = of_numbers([](auto x) { return x > 0 ? 1 : x < 0 ? -1 : x; });
  table["Sqrt"] = of_floats([](float x) { return std::sqrt(x); });
  table["Reciprocal"] = of_floats([](float x) { return 1 / x; });
  table["Exp"] = of_floats([](float x) { return std::exp(x); });
  table["Log"] = of_floats([](float x) { return std::log(x); });
  table["Erf"] = of_floats([](float x) { return std::erf(x); });
  table["Tanh"] = of_floats([](float x) { return std::tanh(x); });
  table["Sin"] = of_floats([](float x) { return std::sin(x); });
  table["Cos"] = of_floats([](float x) { return std::cos(x); });
  table["Floor"] = of_floats([](float x) { return std::floor(x); });
  table["Ceil"] = of_floats([](float x) { return std::ceil(x); });
  table["Round"] = of_floats([](float x) { return std::nearbyint(x); });
  table["Softplus"] = of_floats([](float x) { return x > 20 ? x : std::log1p(std::exp(x)); });
  table["Elu"] = [](const Call& call) {
    return of_floats([alpha = call.get("alpha", 1.0F)](float x) {
      return x < 0 ? alpha * std::expm1(x) : x;
    })(call);
  };
}

void add_activations(Importers& table) {
  table["Relu"] = [](const Call& call) {
    if (is_float(call[0].dtype)) return call.make.activate(Activation::relu, call[0]);
    return of_numbers([](auto x) { return x < 0 ? 0 : x; })(call);
  };
  table["Sigmoid"] = activation(Activation::sigmoid);
  table["HardSwish"] = activation(Activation::hard_swish);
  table["Mish"] = activation(Activation::mish);
  table["Gelu"] = [](const Call& call) {
    return call.make.activate(
        call.text("approximate", "none") == "tanh" ? Activation::gelu_tanh : Activation::gelu,
        call[0]);
  };
  table["Swish"] = [](const Call& call) {
    const float slope = call.get("alpha", 1.0F);
    const Tensor x = slope == 1 ? call[0] : call.make.binary(multiply, call[0], slope);
    return call.make.binary(multiply, call[0], call.make.activate(Activation::sigmoid, x));
  };
  table["Clip"] = clip;
  table["HardSigmoid"] = hard_sigmoid;
  table["LeakyRelu"] = [](const Call& call) {
    return leaky(call, call.make.scalar(call.get("alpha", 0.01F)));
  };
  table["PRelu"] = [](const Call& call) { return leaky(call, call[1]); };
}

void add_logic(Importers& table) {
  table["Equal"] = comparison(std::equal_to{});
  table["Less"] = comparison(std::less{});
  table["LessOrEqual"] = comparison(std::less_equal{});
  table["Greater"] = comparison(std::greater{});
  table["GreaterOrEqual"] = comparison(std::greater_equal{});
  table["And"] = comparison([](auto a, auto b) { return a != 0 && b != 0; });
  table["Or"] = comparison([](auto a, auto b) { return a != 0 || b != 0; });
  table["Xor"] = comparison(std::not_equal_to{});
  table["Not"] = [](const Call& call) {
    return call.make.formula("Not", DType::boolean, {call[0]}, [](float x) { return 1 - x; });
  };
  table["IsNaN"] = [](const Call& call) {
    return call.make.formula("IsNaN", DType::boolean, {call[0]},
                             [](float x) { return std::isnan(x) ? 1.0F : 0.0F; });
  };
  table["Where"] = where;
}

}  // namespace

void add_math_ops(Importers& table) {
  const std::map<std::string, Operation> operations = {
      {"Add", add},    {"Sum", add},     {"Sub", subtract}, {"Mul", multiply},
      {"Div", divide}, {"Max", maximum}, {"Min", minimum}};
  for (const auto& entry : operations)
    table[entry.first] = std::bind_front(combine_all, entry.second);
  table["Mean"] = [](const Call& call) {
    return call.make.binary(divide, combine_all(add, call),
                            static_cast<float>(call.node.inputs.size()));
  };
  table["Pow"] = power;
  table["Mod"] = modulo;
  table["Cast"] = [](const Call& call) {
    return cast(call, OnnxType::numbered(call.integer("to")));
  };
  table["CastLike"] = [](const Call& call) { return cast(call, {call[1].dtype, call[1].bits}); };
  add_functions(table);
  add_activations(table);
  add_logic(table);
}

}  // namespace thinbit
