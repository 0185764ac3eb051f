#include "ops/attention.h"

#include <algorithm>

#include "base/sizes.h"

namespace thinbit {
namespace {

// The segment that a task falls into, given how many each has. `task` becomes its number there.
template <class Count>
const Segment& segment_of(std::span<const Segment> segments, int64_t& task, Count tasks_of) {
  const Segment* segment = segments.data();
  for (; task >= tasks_of(*segment); ++segment) task -= tasks_of(*segment);
  return *segment;
}

class CacheWriteStep final : public Step {
 public:
  explicit CacheWriteStep(Binding binding)
      : layout_(cache_layout(binding.result.type)), inputs_(std::move(binding.inputs)) {}

  // A task has the tokens of one block, so that no two write to the same line of the cache.
  int plan(const Batch& batch) noexcept override {
    int64_t tasks = 0;
    for (const Segment& segment : batch.tokens) tasks += blocks_of(segment);
    return static_cast<int>(tasks);
  }

  void run(const Batch& batch, int task, std::byte* /*scratch*/) const noexcept override {
    int64_t block = task;
    const Segment& segment = segment_of(batch.tokens, block, blocks_of);
    block += segment.position / block_tokens;
    const int64_t begin = std::max(segment.position, block * block_tokens);
    const int64_t end = std::min(segment.position + segment.rows, (block + 1) * block_tokens);
    for (int64_t head = 0; head < inputs_[0].type.rows.size; ++head) {
      for (int64_t position = begin; position < end; ++position) {
        const int64_t row = segment.first_row + position - segment.position;
        layout_.store(inputs_[1].row(row) + head * layout_.width,
                      inputs_[2].row(row) + head * layout_.width, position % block_tokens,
                      segment.blocks[block] + inputs_[0].block_offset + head * layout_.head_bytes);
      }
    }
  }

 private:
  static int64_t blocks_of(const Segment& segment) {
    return divide_up(segment.position % block_tokens + segment.rows, block_tokens);
  }

  CacheLayout layout_;
  std::vector<Buffer> inputs_;
};

class AttentionStep final : public Step {
 public:
  AttentionStep(const Attend& attend, int64_t kv_heads, Binding binding)
      : attend_(attend), kv_heads_(kv_heads), binding_(std::move(binding)) {}

  int64_t scratch_bytes() const override { return attend_scratch_bytes(attend_.cache); }

  int plan(const Batch& batch) noexcept override {
    const Dim dim = binding_.result.type.rows;
    // With fewer KV heads than threads, the query heads of one are shared out.
    task_rows_ = std::clamp<int64_t>(
        divide_up(batch.rows(dim) * attend_.heads * kv_heads_, binding_.threads), 1,
        max_attend_rows);
    pieces_ = 0;
    for (const Segment& segment : batch.segments(dim)) pieces_ += pieces_of(segment);
    return static_cast<int>(pieces_ * kv_heads_);
  }

  void run(const Batch& batch, int task, std::byte* scratch) const noexcept override {
    const int64_t head = task / pieces_;
    // Late rows cost the most, so they go first.
    int64_t piece = pieces_ - 1 - task % pieces_;
    const Segment& segment = segment_of(batch.segments(binding_.result.type.rows), piece,
                                        [&](const Segment& each) { return pieces_of(each); });

    Attend attend = attend_;
    const int64_t column = head * attend.heads * attend.cache.width;
    attend.blocks = segment.blocks;
    attend.head_offset = binding_.inputs[1].block_offset + head * attend.cache.head_bytes;
    attend.position = segment.position;
    attend.queries = binding_.inputs[0].row(segment.first_row) + column;
    attend.output = binding_.result.row(segment.first_row) + column;
    const int64_t end = std::min(segment.rows * attend.heads, (piece + 1) * task_rows_);
    binding_.kernels->attend(attend, {piece * task_rows_, end}, scratch);
  }

  Cost cost(const Batch& batch) const override {
    const auto seen = [&](int64_t end, int64_t rows) {
      return attend_.window > 0 ? std::min(end, attend_.window + rows - 1) : end;
    };
    int64_t pairs = 0;
    int64_t tokens = 0;
    for (const Segment& segment : batch.segments(binding_.result.type.rows)) {
      for (int64_t i = 1; i <= segment.rows; ++i) pairs += seen(segment.position + i, 1);
      if (segment.rows > 0) tokens += seen(segment.position + segment.rows, segment.rows);
    }
    Cost cost{.bytes = static_cast<double>(tokens * kv_heads_ * attend_.cache.head_bytes) /
                       block_tokens};
    cost.macs[attend_.cache.keys.format.arithmetic()] =
        static_cast<double>(2 * pairs * binding_.result.type.columns);
    return cost;
  }

 private:
  int64_t pieces_of(const Segment& segment) const {
    return divide_up(segment.rows * attend_.heads, task_rows_);
  }

  Attend attend_;
  int64_t kv_heads_;
  Binding binding_;
  int64_t task_rows_ = 1;
  int64_t pieces_ = 0;
};

}  // namespace

CacheLayout cache_layout(const Type& state) {
  if (state.element != Element::state || !state.packing) fail("needs a KV cache");
  require(state.columns % 2 == 0 && state.columns <= max_head_width,
          "a head's width must be even and at most {}", max_head_width);
  const Encoding encoding = state.packing->front().encoding;
  require(encoding == Encoding::f32 || encoding == Encoding::bf16, "a KV cache is f32 or bf16");
  return {encoding, state.columns};
}

Type CacheWrite::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 3);
  for (const Type& type : inputs.subspan(1)) {
    require_floats(type, {Symbol::tokens}, inputs[0].rows.size * cache_layout(inputs[0]).width);
  }
  return inputs[0];
}

std::unique_ptr<Step> CacheWrite::bind(Binding binding) const {
  return std::make_unique<CacheWriteStep>(std::move(binding));
}

std::string Attention::attributes() const {
  return window > 0 ? fmt::format("window {}", window) : "";
}

Type Attention::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 2);
  const int64_t kv_heads = inputs[1].rows.size;
  require(inputs[0].is_plain_f32() && inputs[0].rows.symbol != Symbol::none &&
              inputs[0].columns % (kv_heads * cache_layout(inputs[1]).width) == 0,
          "the query heads must be a multiple of the {} KV heads", kv_heads);
  return inputs[0];
}

std::unique_ptr<Step> Attention::bind(Binding binding) const {
  const Type& cache = binding.inputs[1].type;
  const int64_t kv_heads = cache.rows.size;
  const Attend attend{.cache = cache_layout(cache),
                      .heads = binding.result.type.columns / (kv_heads * cache.columns),
                      .window = window,
                      .scale = scale,
                      .query_stride = binding.inputs[0].float_stride(),
                      .output_stride = binding.result.float_stride()};
  return std::make_unique<AttentionStep>(attend, kv_heads, std::move(binding));
}

}  // namespace thinbit
