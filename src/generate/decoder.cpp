#include "generate/decoder.h"

#include <algorithm>

#include "base/error.h"
#include "ops/sources.h"

namespace thinbit {

Stream::Stream(StateShape shape, SequenceLimits limits) : sequence_(shape, limits) {
  tokens_.reserve(limits.context);
}

int64_t Stream::keep_prefix(std::span<const Token> prefix) {
  const int64_t common = std::ranges::mismatch(tokens_, prefix).in1 - tokens_.begin();
  sequence_.cut_back(std::min(common, prompt_length_));
  prompt_length_ = sequence_.length();
  tokens_.resize(prompt_length_);
  return prompt_length_;
}

Decoder::Decoder(const Target& target, const DecoderLimits& limits)
    : limits_(limits),
      kernels_(target.kernels),
      executor_(target, limits.capacity),
      token_buffer_(executor_.buffer(token_input)),
      position_buffer_(executor_.buffer(position_input)),
      logit_buffer_(executor_.buffer(logits_output)) {
  token_segments_.reserve(limits.capacity.tokens);
  output_segments_.reserve(limits.capacity.tokens);
}

void Decoder::check(const Feed& feed) const {
  const int64_t total = feed.stream->sequence_.length() + std::ssize(feed.tokens);
  require(total <= limits_.context, "{} tokens do not fit in the context of {}", total,
          limits_.context);
  require(!feed.tokens.empty(), "there are no tokens to read");
  require(feed.outputs >= 0 && feed.outputs <= std::ssize(feed.tokens), "more outputs than tokens");
  for (const Token token : feed.tokens) {
    require(token >= 0 && token < limits_.vocabulary,
            "the token id {} is outside the model's vocabulary of {}", token, limits_.vocabulary);
  }
}

void Decoder::run(std::span<const Feed> feeds) {
  int64_t rows = 0;
  int64_t outputs = 0;
  for (const Feed& feed : feeds) {
    check(feed);
    rows += std::ssize(feed.tokens);
    outputs += feed.outputs;
  }
  require(rows <= limits_.capacity.tokens && outputs <= limits_.capacity.outputs,
          "{} tokens with {} outputs are too many for one run", rows, outputs);
  require(std::ranges::is_sorted(feeds, {}, &Feed::phase), "the prompts must come first");
  // The one part that can still fail comes before any stream changes.
  for (const Feed& feed : feeds) feed.stream->sequence_.reserve(std::ssize(feed.tokens));

  token_segments_.clear();
  output_segments_.clear();
  rows = outputs = 0;
  for (const auto& [stream, tokens, wanted, phase] : feeds) {
    Sequence& sequence = stream->sequence_;
    const int64_t start = sequence.length();
    sequence.advance(std::ssize(tokens));
    stream->tokens_.insert(stream->tokens_.end(), tokens.begin(), tokens.end());
    if (stream->prompt_length_ == start && (phase == prompt_phase || !executor_.has_two_phases())) {
      stream->prompt_length_ = sequence.length();
    }
    token_segments_.push_back({sequence.blocks(), start, rows, std::ssize(tokens), phase});
    output_segments_.push_back(
        {sequence.blocks(), sequence.length() - wanted, outputs, wanted, phase});
    outputs += wanted;
    for (int64_t i = 0; i < std::ssize(tokens); ++i, ++rows) {
      *token_buffer_.row<int32_t>(rows) = tokens[i];
      *position_buffer_.row<int32_t>(rows) = static_cast<int32_t>(start + i);
    }
  }
  const Batch batch{token_segments_, output_segments_};
  if (profile_ != nullptr) {
    executor_.run(batch, *profile_);
  } else {
    executor_.run(batch);
  }
}

std::span<float> Decoder::logits(int64_t output) const {
  return {logit_buffer_.row(output), static_cast<size_t>(limits_.vocabulary)};
}

void Decoder::run_in_chunks(Feed feed, const std::function<void(std::span<const float>)>& sink) {
  check(feed);
  while (!feed.tokens.empty()) {
    const int64_t silent = std::ssize(feed.tokens) - feed.outputs;
    const int64_t count = std::min(
        {std::ssize(feed.tokens), limits_.capacity.tokens, silent + limits_.capacity.outputs});
    const Feed chunk{feed.stream, feed.tokens.first(count), std::max<int64_t>(count - silent, 0),
                     feed.phase};
    run({&chunk, 1});
    for (int64_t output = 0; sink && output < chunk.outputs; ++output) sink(logits(output));
    feed.tokens = feed.tokens.subspan(count);
    feed.outputs -= chunk.outputs;
  }
}

}  // namespace thinbit
