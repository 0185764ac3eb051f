#include "frontends/models/rope_scaling.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"

namespace thinbit {
namespace {

constexpr double turn = 2 * std::numbers::pi;
constexpr const char* trained_key = "original_max_position_embeddings";

// `share` is 0 to keep the frequency, and 1 to divide it by the whole factor.
void slow_down(float& frequency, double factor, double share) {
  share = std::clamp(share, 0.0, 1.0);
  frequency = static_cast<float>(frequency * (1 - share + share / factor));
}

void scale_llama3(const Config& parameters, double trained, Rotation& rotation) {
  const double low = parameters.positive("low_freq_factor");
  const double high = parameters.positive("high_freq_factor");
  if (high < low) parameters.refuse("high_freq_factor");
  for (float& frequency : rotation.frequencies) {
    const double turns = trained * frequency / turn;
    slow_down(frequency, parameters.positive("factor"),
              turns < high ? (high - turns) / (high - low) : 0);
  }
}

void scale_yarn(const Config& parameters, double theta, double trained, int64_t context,
                Rotation& rotation) {
  const double factor = parameters.positive("factor", static_cast<double>(context) / trained);
  const auto gain = [&](double strength) {
    return 1 + 0.1 * strength * std::log(std::max(factor, 1.0));
  };
  const double strength = parameters.number("mscale", 0);
  const double base_strength = parameters.number("mscale_all_dim", 0);
  rotation.gain = static_cast<float>(parameters.positive(
      "attention_factor",
      strength != 0 && base_strength != 0 ? gain(strength) / gain(base_strength) : gain(1)));
  rotation.context = static_cast<int64_t>(std::min<double>(trained * factor, max_config_size));

  // The index of the pair that turns this often over the trained context.
  const auto pairs = static_cast<double>(rotation.frequencies.size());
  const auto pair_at = [&](double turns) {
    return pairs * std::log(trained / (turns * turn)) / std::log(theta);
  };
  double first = pair_at(parameters.positive("beta_fast", 32));
  double last = pair_at(parameters.positive("beta_slow", 1));
  if (parameters.flag("truncate", true)) {
    first = std::floor(first);
    last = std::ceil(last);
  }
  first = std::max(first, 0.0);
  last = std::min(last, 2 * pairs - 1);
  const double span = last == first ? 0.001 : last - first;
  for (size_t i = 0; i < rotation.frequencies.size(); ++i) {
    slow_down(rotation.frequencies[i], factor, (static_cast<double>(i) - first) / span);
  }
}

// Not a key of transformers: GGUF stores Llama 3's scaling in this form.
void divide_frequencies(const Config& parameters, Rotation& rotation) {
  const std::vector<double> divisors = parameters.numbers("frequency_divisors");
  if (divisors.empty()) return;
  if (divisors.size() != rotation.frequencies.size()) parameters.refuse("frequency_divisors");
  for (size_t i = 0; i < divisors.size(); ++i) slow_down(rotation.frequencies[i], divisors[i], 1);
}

Config parameters_of(const Config& config, const RopeSource& source) {
  const Config legacy = config.object("rope_scaling");
  if (source.takes_rope_scaling && !legacy.keys().empty()) return legacy;
  const Config parameters = config.object("rope_parameters");
  return parameters.has(source.layer_type) ? parameters.object(source.layer_type) : parameters;
}

}  // namespace

Rotation read_rotation(const Config& config, const RopeSource& source, int64_t head_width,
                       int64_t context) {
  const Config parameters = parameters_of(config, source);
  for (const Config& place : {config, parameters}) {
    if (place.number("partial_rotary_factor", 1) != 1) place.refuse("partial_rotary_factor");
    if (place.flag("rope_interleaved", false)) place.refuse("rope_interleaved");
  }
  const double theta =
      parameters.positive("rope_theta", config.positive(source.theta_key, source.default_theta));
  require(theta > 1, "{}: rope_theta must be above 1, not {}", config.source(), theta);

  // In f32, step by step as in transformers: at late positions the last bit shows.
  Rotation rotation;
  for (int64_t i = 0; i < head_width; i += 2) {
    const float exponent = static_cast<float>(i) / static_cast<float>(head_width);
    rotation.frequencies.push_back(1 / std::pow(static_cast<float>(theta), exponent));
  }

  const std::string type_key = parameters.has("rope_type") ? "rope_type" : "type";
  const std::string type = parameters.text(type_key, "default");
  const auto trained =
      static_cast<double>(config.size(trained_key, parameters.size(trained_key, context)));
  if (type == "linear") {
    for (float& frequency : rotation.frequencies) {
      slow_down(frequency, parameters.positive("factor"), 1);
    }
  } else if (type == "llama3") {
    scale_llama3(parameters, trained, rotation);
  } else if (type == "yarn") {
    scale_yarn(parameters, theta, trained, context, rotation);
  } else if (type != "default") {
    parameters.refuse(type_key);
  }
  divide_frequencies(parameters, rotation);
  return rotation;
}

}  // namespace thinbit
