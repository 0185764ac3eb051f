// Feeds tokens to a language model's graph. Prompts, generation and batches differ only in rows.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "runtime/executor.h"
#include "text/tokenizer.h"

namespace thinbit {

// The tokens that a model has read, with their cache.
class Stream {
 public:
  Stream(StateShape shape, SequenceLimits limits);

  std::span<const Token> tokens() const { return tokens_; }

  // Keeps as much of a prompt as the cache has and can be cut back to, and returns that length.
  // Tokens that were generated count only if the prompt phase has the same weights.
  int64_t keep_prefix(std::span<const Token> prefix);

 private:
  friend class Decoder;
  Sequence sequence_;
  std::vector<Token> tokens_;
  int64_t prompt_length_ = 0;  // How many tokens from the start were computed as a prompt's are.
};

struct Feed {
  Stream* stream;
  std::span<const Token> tokens;
  int64_t outputs;  // How many of the last tokens need logits.
  Phase phase = prompt_phase;
};

struct DecoderLimits {
  int64_t vocabulary;
  int64_t context;
  Capacity capacity;   // Of one run.
  int64_t growth = 1;  // As in SequenceLimits.
};

class Decoder {
 public:
  Decoder(const Target& target, const DecoderLimits& limits);

  const DecoderLimits& limits() const { return limits_; }
  const Kernels& kernels() const { return kernels_; }
  Stream new_stream() const { return {executor_.state_shape(), {limits_.context, limits_.growth}}; }

  // While this is not null, runs are timed op by op.
  void set_profile(Profile* profile) { profile_ = profile; }

  double bytes_read() const { return executor_.bytes_read(); }

  // One pass over the graph, for distinct streams, with the prompts first. Does not use the heap.
  void run(std::span<const Feed> feeds);

  // The outputs of the last run, counted through its feeds.
  std::span<float> logits(int64_t output) const;

  // Any number of tokens, in as many runs as they need. `sink` gets each output in order.
  void run_in_chunks(Feed feed, const std::function<void(std::span<const float>)>& sink = {});

 private:
  void check(const Feed& feed) const;

  DecoderLimits limits_;
  const Kernels& kernels_;
  Executor executor_;
  const Buffer& token_buffer_;
  const Buffer& position_buffer_;
  const Buffer& logit_buffer_;
  std::vector<Segment> token_segments_;
  std::vector<Segment> output_segments_;
  Profile* profile_ = nullptr;
};

}  // namespace thinbit
