// Continues a prompt, token by token.
#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "generate/decoder.h"
#include "generate/sampler.h"

namespace thinbit {

struct GenerationSettings {
  Sampling sampling;
  int64_t max_tokens = INT64_MAX;
  std::vector<Token> end_tokens;
  std::vector<std::string> stop_strings;
};

struct Prompt {
  std::vector<Token> tokens;
  // Whether the answer goes on with the prompt's text, and is not a message of its own.
  bool is_continued = false;
};

enum class FinishReason : uint8_t { stop, length, cancelled };

struct Generation {
  double decode_tokens_per_s() const {
    return tokens.size() < 2 ? 0 : static_cast<double>(tokens.size() - 1) / decode_seconds;
  }

  std::vector<Token> tokens;  // With the end token, if one came.
  FinishReason reason = FinishReason::length;
  int64_t reused_tokens = 0;  // Of the prompt: those that the stream had already read.
  double prefill_seconds = 0;
  double decode_seconds = 0;  // For all tokens but the first, which the prompt gives.
};

// `on_text` gets the answer in pieces of valid UTF-8. If `cancel` is set, from any thread or a
// signal handler, this ends after the run under way and the stream stays usable. Nothing here
// allocates for each token.
Generation generate(Decoder& decoder, Stream& stream, const Tokenizer& tokenizer,
                    const Prompt& prompt, const GenerationSettings& settings,
                    const std::function<void(std::string_view)>& on_text,
                    const std::atomic<bool>& cancel);

}  // namespace thinbit
