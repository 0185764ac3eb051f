#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "engine/small_model.h"
#include "generate/generate.h"

namespace {
std::atomic<int64_t> allocations = 0;
}

// A sanitizer brings its own malloc, which calls this hook.
#ifdef THINBIT_SANITIZED
extern "C" void __sanitizer_malloc_hook(const volatile void*, size_t) { ++allocations; }
#else
extern "C" void* __libc_malloc(size_t);
extern "C" void* malloc(size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}
#endif

namespace thinbit {
namespace {

using DecoderTest = testing::TestWithParam<const char*>;
INSTANTIATE_TEST_SUITE_P(Architecture, DecoderTest, testing::Values("qwen2", "lfm2"),
                         [](const auto& each) { return each.param; });

TEST_P(DecoderTest, FusionChangesNoBit) {
  const std::vector<Token> tokens = some_tokens(130, 1);
  for (const char* precision : {"f32", "bf16", "int8", "int4"}) {
    SmallModel fused(GetParam(), precision);
    SmallModel plain(GetParam(), precision, false);
    EXPECT_LT(fused.model.graph.nodes().size(), plain.model.graph.nodes().size());
    EXPECT_EQ(fused.read_afresh(tokens, 70), plain.read_afresh(tokens, 70)) << precision;
  }
}

const PlanRequest two_phases{
    .by_phase = {Precision::named("A_BF16_W_INT8"), Precision{Bits::int4}}};

TEST_P(DecoderTest, OtherSequencesInABatchChangeNoBit) {
  SmallModel model(GetParam(), two_phases);
  EXPECT_TRUE(rc::check([&] {
    std::vector<Stream> streams;
    std::vector<Feed> feeds;
    std::vector<std::vector<Token>> texts;
    std::vector<float> alone;
    for (int i = 0; i < 3; ++i) streams.push_back(model.decoder->new_stream());
    const int prompts = *rc::gen::inRange(0, 4);
    for (int i = 0; i < 3; ++i) {
      const Phase phase = i < prompts ? prompt_phase : generated_phase;
      const int earlier = *rc::gen::inRange(1, 100);
      const int count = *rc::gen::inRange(1, 17);
      const int outputs = *rc::gen::inRange(0, count + 1);
      const std::span<const Token> text = texts.emplace_back(some_tokens(earlier + count, i));
      Stream own = model.decoder->new_stream();
      model.read(own, text.first(earlier));
      for (const float logit : model.read(own, text.last(count), outputs, phase)) {
        alone.push_back(logit);
      }
      model.read(streams[i], text.first(earlier));
      feeds.push_back({&streams[i], text.last(count), outputs, phase});
    }
    model.decoder->run(feeds);
    std::vector<float> together;
    for (int64_t row = 0; together.size() < alone.size(); ++row) {
      for (const float logit : model.decoder->logits(row)) together.push_back(logit);
    }
    RC_ASSERT(together == alone);
  }));
}

TEST_P(DecoderTest, AnEditedTextReusesItsPrefix) {
  SmallModel model(GetParam());
  Stream stream = model.decoder->new_stream();
  std::vector<Token> text = some_tokens(200, 1);
  model.read(stream, text);
  for (const int64_t place : {199, 128, 127, 70, 64, 3, 0}) {
    text[place] = (text[place] + 1) % small_tokenizer::count;
    const int64_t kept = stream.keep_prefix(text);
    EXPECT_EQ(kept, GetParam() == std::string("lfm2") ? place / 64 * 64 : place);
    EXPECT_EQ(model.read(stream, std::span(text).subspan(kept)), model.read_afresh(text));
  }
}

TEST_P(DecoderTest, AnAnswerIsReusedAsAPromptOnlyWithTheSameWeights) {
  const std::vector<Token> text = some_tokens(150, 1);
  for (const bool is_mixed : {false, true}) {
    SmallModel model(GetParam(), is_mixed ? two_phases : PlanRequest{});
    Stream stream = model.decoder->new_stream();
    model.read(stream, std::span(text).first(64));
    model.read(stream, std::span(text).subspan(64, 64), 1, generated_phase);
    const int64_t kept = stream.keep_prefix(text);
    EXPECT_EQ(kept, is_mixed ? 64 : 128);
    EXPECT_EQ(model.read(stream, std::span(text).subspan(kept)), model.read_afresh(text));
  }
}

TEST_P(DecoderTest, GeneratingDoesNotAllocate) {
  SmallModel model(GetParam(), two_phases);
  Stream stream = model.decoder->new_stream();
  GenerationSettings settings;
  settings.sampling = {.temperature = 2, .top_k = 90, .top_p = 0.99, .repetition_penalty = 1.1};
  settings.max_tokens = 300;
  settings.stop_strings = {"abc, which never comes"};
  std::vector<int64_t> counts;
  counts.reserve(settings.max_tokens + 1);
  generate(
      *model.decoder, stream, small_tokenizer::get(), {some_tokens(9, 1)}, settings,
      [&](std::string_view) { counts.push_back(allocations); }, false);
  ASSERT_EQ(counts.size(), 301U);
  EXPECT_GT(counts.front(), 0);
  EXPECT_EQ(counts.front(), counts.back());
}

TEST_P(DecoderTest, ACancelledAnswerCanBeTriedAgain) {
  SmallModel model(GetParam());
  Stream stream = model.decoder->new_stream();
  GenerationSettings settings;
  settings.max_tokens = 20;
  const auto answer = [&](int cancel_after) {
    std::atomic<bool> cancel = false;
    return generate(
        *model.decoder, stream, small_tokenizer::get(), {some_tokens(129, 1)}, settings,
        [&](std::string_view) { cancel = --cancel_after == 0; }, cancel);
  };
  const Generation whole = answer(99);
  const Generation cancelled = answer(5);
  EXPECT_EQ(cancelled.reason, FinishReason::cancelled);
  EXPECT_EQ(cancelled.tokens.size(), 5U);
  const Generation again = answer(99);
  EXPECT_EQ(again.tokens, whole.tokens);
  EXPECT_EQ(again.reused_tokens, 128);
}

}  // namespace
}  // namespace thinbit
