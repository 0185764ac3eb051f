#include "generate/generate.h"

#include <algorithm>

#include "base/error.h"
#include "base/stopwatch.h"
#include "text/text_stream.h"

namespace thinbit {

Generation generate(Decoder& decoder, Stream& stream, const Tokenizer& tokenizer,
                    const Prompt& prompt, const GenerationSettings& settings,
                    const std::function<void(std::string_view)>& on_text,
                    const std::atomic<bool>& cancel) {
  const DecoderLimits& limits = decoder.limits();
  std::span<const Token> unread = prompt.tokens;
  require(!unread.empty(), "the prompt is empty");
  require(std::ssize(unread) <= limits.context,
          "the prompt has {} tokens, but the context holds {}", unread.size(), limits.context);
  Sampler sampler(decoder.kernels(), settings.sampling, limits.vocabulary);
  TextStream text(tokenizer, settings.stop_strings, prompt.is_continued);
  // The last token is never fed back, so it needs no place in the context.
  const int64_t most = std::min(settings.max_tokens, limits.context - std::ssize(unread) + 1);

  Generation result;
  result.tokens.reserve(most);
  const Stopwatch prefill;
  // The prompt's last token always runs, for its logits.
  result.reused_tokens = stream.keep_prefix(unread.first(unread.size() - 1));
  for (unread = unread.subspan(result.reused_tokens); !unread.empty() && !cancel;) {
    const auto chunk = unread.first(std::min(std::ssize(unread), limits.capacity.tokens));
    unread = unread.subspan(chunk.size());
    const Feed feed{&stream, chunk, unread.empty() ? 1 : 0};
    decoder.run({&feed, 1});
  }
  result.prefill_seconds = prefill.seconds();

  const Stopwatch decode;
  while (std::ssize(result.tokens) < most && result.reason == FinishReason::length) {
    if (cancel) {
      result.reason = FinishReason::cancelled;
      break;
    }
    if (!result.tokens.empty()) {
      const Feed feed{&stream, {&result.tokens.back(), 1}, 1, generated_phase};
      decoder.run({&feed, 1});
    }
    const Token token = sampler.pick(decoder.logits(0), stream.tokens());
    result.tokens.push_back(token);
    const bool is_end = std::ranges::contains(settings.end_tokens, token);
    if (!is_end) on_text(text.push(token));
    if (is_end || text.stopped()) result.reason = FinishReason::stop;
  }
  on_text(text.finish());
  result.decode_seconds = decode.seconds();
  return result;
}

}  // namespace thinbit
