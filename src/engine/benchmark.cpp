#include "engine/benchmark.h"

#include <algorithm>

#include "base/error.h"
#include "base/statistics.h"
#include "base/stopwatch.h"

namespace thinbit {
namespace {

class Benchmark {
 public:
  Benchmark(const Model& model, const BenchmarkOptions& options)
      : options_(options),
        chunk_(options.chunk > 0 ? options.chunk : model.chunk()),
        decoder_(model.decoder({std::max(chunk_, options.streams), options.streams})) {
    const int64_t longest = options.depth + std::max(options.prompt, options.generate);
    require(longest <= model.context(), "the benchmark needs {} tokens, but the context holds {}",
            longest, model.context());
    for (int64_t i = 0; i < longest; ++i) {
      tokens_.push_back(static_cast<Token>((i * 7919 + 13) % model.description().vocabulary));
    }
    streams_.reserve(options.streams);
    for (int64_t i = 0; i < options.streams; ++i) streams_.push_back(decoder_->new_stream());
    feeds_.resize(streams_.size());
  }

  PhaseResult time_prefill() {
    return time(options_.prompt, [&] {
      const auto prompt = std::span(tokens_).subspan(options_.depth, options_.prompt);
      decoder_->run_in_chunks({streams_.data(), prompt, 1});
    });
  }

  PhaseResult time_decode() {
    return time(options_.generate * options_.streams, [&] { decode(options_.generate); });
  }

  // Brings in the weights' pages and the buffers that the timed runs will use.
  void warm_up() {
    rewind();
    if (options_.prompt > 0) {
      const auto prompt = std::span(tokens_).subspan(options_.depth, options_.prompt);
      decoder_->run_in_chunks(
          {streams_.data(), prompt.first(std::min(options_.prompt, chunk_)), 1});
      rewind();
    }
    decode(std::min<int64_t>(options_.generate, 1));
  }

 private:
  void decode(int64_t steps) {
    for (int64_t step = 0; step < steps; ++step) {
      for (size_t i = 0; i < streams_.size(); ++i) {
        feeds_[i] = {&streams_[i], {&tokens_[options_.depth + step], 1}, 1, generated_phase};
      }
      decoder_->run(feeds_);
    }
  }

  void rewind() {
    const auto context = std::span(tokens_).first(options_.depth);
    for (Stream& stream : streams_) {
      const auto missing = context.subspan(stream.keep_prefix(context));
      if (!missing.empty()) decoder_->run_in_chunks({&stream, missing, 0});
    }
  }

  PhaseResult time(int64_t tokens, const std::function<void()>& phase) {
    if (tokens == 0) return {};
    std::vector<double> times;
    double bytes = 0;
    for (int64_t i = 0; i < options_.repeat; ++i) {
      rewind();
      const double bytes_before = decoder_->bytes_read();
      const Stopwatch clock;
      phase();
      times.push_back(clock.seconds());
      bytes = decoder_->bytes_read() - bytes_before;
    }
    const double seconds = median(times);
    PhaseResult result{static_cast<double>(tokens) / seconds, bytes / seconds, {}};
    if (options_.profile) {
      rewind();
      decoder_->set_profile(&result.profile);
      phase();
      decoder_->set_profile(nullptr);
    }
    return result;
  }

  BenchmarkOptions options_;
  int64_t chunk_;
  std::unique_ptr<Decoder> decoder_;
  std::vector<Token> tokens_;
  std::vector<Stream> streams_;
  std::vector<Feed> feeds_;
};

}  // namespace

BenchmarkResult benchmark(const Model& model, const BenchmarkOptions& options) {
  Benchmark bench(model, options);
  bench.warm_up();
  return {bench.time_prefill(), bench.time_decode()};
}

}  // namespace thinbit
