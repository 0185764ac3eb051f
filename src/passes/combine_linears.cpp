#include "passes/combine_linears.h"

#include <algorithm>

#include "ops/sources.h"

namespace thinbit {
namespace {

using Constants = std::vector<std::shared_ptr<const Constant>>;

// Null for a part that lacks this input.
Constants constants_at(std::span<Node* const> parts, size_t input) {
  Constants constants;
  for (const Node* part : parts) {
    constants.push_back(input < part->inputs.size()
                            ? std::dynamic_pointer_cast<const Constant>(part->inputs[input]->op)
                            : nullptr);
  }
  return constants;
}

std::string joined_label(const Constants& constants, const char* separator) {
  std::string label;
  for (const auto& constant : constants) {
    label += (label.empty() ? "" : separator) + (constant ? constant->label : "0");
  }
  return label;
}

}  // namespace

Pattern affine_linear() {
  return match<Linear>().where([](Node* node) {
    return node->as<Linear>()->epilogue.is_affine() && !node->as<Linear>()->window;
  });
}

Node* combine_linears(Graph& graph, std::span<Node* const> parts, int64_t channels, Activation gate,
                      const std::function<ChannelSource(int64_t)>& source_of) {
  const char* separator = gate == Activation::none ? " | " : " * ";
  const Constants weights = constants_at(parts, 1);
  Type type = weights[0]->type;
  type.rows.size = channels;
  const auto read_weights = [weights, source_of](const WeightFormat& wanted, int64_t index,
                                                 WeightRow& row) {
    const auto [part, channel] = source_of(index);
    if (channel < weights[part]->type.rows.size) {
      weights[part]->read_row(wanted, channel, row);
    } else {
      row = {};
      row.reset(wanted, weights[part]->type.columns);
    }
  };
  Role role = weights[0]->role;
  for (const auto& later : std::span(weights).subspan(1))
    std::ranges::copy(later->role.origins, std::back_inserter(role.origins));
  std::vector<Node*> inputs = {
      parts[0]->inputs[0],
      graph.make<Constant>({}, joined_label(weights, separator), type, read_weights, role)};

  const Constants biases = constants_at(parts, 2);
  const bool has_bias = std::ranges::count(biases, nullptr) < std::ssize(biases);
  const auto read_bias = [=](const WeightFormat& wanted, int64_t /*index*/, WeightRow& row) {
    std::vector<WeightRow> rows(biases.size());
    for (size_t part = 0; part < biases.size(); ++part) {
      if (biases[part]) biases[part]->read_row(wanted, 0, rows[part]);
    }
    row.reset(wanted, channels);
    for (int64_t column = 0; column < channels; ++column) {
      const auto [part, channel] = source_of(column);
      row.values[column] = channel < rows[part].inputs ? rows[part].to_floats()[channel] : 0;
    }
  };
  if (has_bias) {
    inputs.push_back(graph.make<Constant>({}, joined_label(biases, separator),
                                          Type{Element::f32, {}, channels}, read_bias));
  }
  return graph.make<Linear>(inputs, Epilogue{.has_bias = has_bias, .gate = gate});
}

}  // namespace thinbit
