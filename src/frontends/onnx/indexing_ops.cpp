// Ops that pick, join and pad.
#include <algorithm>

#include "base/sizes.h"
#include "frontends/onnx/call.h"

namespace thinbit {
namespace {

Tensor split(const Call& call) {
  const Tensor x = call[0];
  const int64_t axis = x.axis(call.integer("axis"));
  const int64_t total = x.shape()[axis];
  const int64_t count = std::ssize(call.node.outputs);
  Shape sizes = call.integers(1, "split");
  if (sizes.empty()) {
    const int64_t size = divide_up(total, count);
    for (int64_t i = 0; i < count; ++i)
      sizes.push_back(std::clamp<int64_t>(total - i * size, 0, size));
  }
  int64_t first = 0;
  for (int64_t i = 0;
       i < count && std::ssize(sizes) == count && sizes[i] >= 0 && sizes[i] <= total - first; ++i) {
    if (i > 0) call.set(i, x.sliced(axis, first, sizes[i]));
    first += sizes[i];
    if (i == count - 1 && first == total) return x.sliced(axis, 0, sizes[0]);
  }
  fail("{} outputs of {} do not make up {}", count, format_shape(sizes), total);
}

Tensor slice(const Call& call) {
  Tensor x = call[0];
  const Shape starts = call.integers(1);
  const Shape ends = call.integers(2);
  const Axes axes = call.has(3) ? call.integers(3) : all_axes(std::ssize(starts));
  const Shape steps = call.has(4) ? call.integers(4) : Shape(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() &&
              steps.size() == starts.size() && !std::ranges::contains(steps, 0),
          "needs as many starts, ends, axes and steps, and no step of 0");
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t axis = x.axis(axes[i]);
    const int64_t size = x.shape()[axis];
    if (size == 0) continue;
    const int64_t step = std::clamp(steps[i], -size, size);
    const int64_t back = step < 0 ? 1 : 0;
    const auto place = [&](int64_t index, int64_t least) {
      return std::clamp(index < 0 ? index + size : index, least, size - back);
    };
    const int64_t first = place(starts[i], 0);
    const int64_t span = (place(ends[i], -back) - first) * (step < 0 ? -1 : 1);
    x = x.sliced(axis, first, divide_up(std::max<int64_t>(span, 0), std::abs(step)), step);
  }
  return x;
}

// Each index, or one that stays out of range whatever is added to it.
Tensor checked_index(const Call& call, const Tensor& index, int64_t size) {
  return call.make.formula("Index", DType::i64, {index}, [size](int64_t i) {
    return i < -size || i >= size ? int64_t{INT32_MAX} : i < 0 ? i + size : i;
  });
}

// Takes the runs of x that follow its first axes, at one index tensor for each of those.
Tensor pick(const Call& call, const Tensor& x, const std::vector<Tensor>& indexes) {
  Tensor flat = call.make.constant(Array(DType::i64, {}));
  for (size_t axis = 0; axis < indexes.size(); ++axis) {
    const int64_t size = x.shape()[axis];
    flat = call.make.formula("Index", DType::i64, {flat, checked_index(call, indexes[axis], size)},
                             [size](int64_t outer, int64_t i) { return outer * size + i; });
    flat = call.make.binary(Operation::minimum, flat,
                            call.make.constant(Array::of({}, Shape{INT32_MAX})));
  }
  Shape shape = x.view.part(std::ssize(indexes) - 1, x.rank()).shape;
  shape.front() = x.view.part(0, std::ssize(indexes)).count();
  return call.make.gather(call.make.reshape(x, shape), flat, 0);
}

// 0, 1, 2 ... along one axis of a shape.
Tensor counting(const Call& call, const Shape& shape, int64_t axis) {
  Shape own(shape.size(), 1);
  own[axis] = shape[axis];
  return call.make.constant(Array::of(own, all_axes(shape[axis])));
}

Tensor gather_elements(const Call& call) {
  const Tensor x = call[0];
  const int64_t axis = x.axis(call.integer("axis"));
  require(call[1].rank() == x.rank(), "the indexes must have the rank of the data");
  std::vector<Tensor> indexes;
  for (const int64_t i : all_axes(x.rank()))
    indexes.push_back(i == axis ? call[1] : counting(call, call[1].shape(), i));
  return pick(call, x, indexes);
}

Tensor gather_nd(const Call& call) {
  const Tensor lists = call[1];
  const int64_t last = lists.axis(-1);
  const int64_t batch = call.integer("batch_dims");
  const int64_t depth = lists.shape()[last];
  require(batch >= 0 && batch <= last && depth > 0 && batch + depth <= call[0].rank(),
          "the indexes do not fit the data");
  const Shape shape = lists.view.part(0, last).shape;
  std::vector<Tensor> indexes;
  for (const int64_t i : all_axes(batch + depth)) {
    indexes.push_back(i < batch ? counting(call, shape, i)
                                : call.make.reshape(lists.sliced(last, i - batch, 1), shape));
  }
  return pick(call, call[0], indexes);
}

int64_t padded_source(const std::string& mode, int64_t index, int64_t size) {
  if (mode == "edge") return std::clamp<int64_t>(index, 0, size - 1);
  const int64_t period = mode == "wrap" ? size : std::max<int64_t>(2 * size - 2, 1);
  const int64_t at = (index % period + period) % period;
  return at < size ? at : period - at;
}

Tensor pad_axis(const Call& call, Tensor x, int64_t axis, int64_t before, int64_t after) {
  const int64_t size = x.shape()[axis];
  require(std::min(before, after) >= INT32_MIN && std::max(before, after) <= INT32_MAX &&
              before + after >= -size,
          "cannot pad {} by {} and {}", size, before, after);
  if (before < 0 || after < 0) {
    // Cropping comes first, and what it cannot take from the data comes off the other side.
    const int64_t first = std::clamp<int64_t>(-before, 0, size);
    const int64_t kept = size - first - std::clamp<int64_t>(-after, 0, size - first);
    const int64_t added = size + before + after - kept;
    return pad_axis(call, x.sliced(axis, first, kept), axis, before > 0 ? added : 0,
                    before > 0 ? 0 : added);
  }
  if (before + after == 0) return x;
  const std::string mode = call.text("mode", "constant");
  const auto with_size = [&](int64_t count) {
    Shape shape = x.shape();
    shape[axis] = count;
    call.make.check_size(shape);
    return shape;
  };
  if (mode == "constant") {
    const Tensor value =
        call.has(2) ? call.make.reshape(call[2], {}) : call.make.constant(Array(x.dtype, {}));
    return call.make.concat(
        {value.expanded(with_size(before)), x, value.expanded(with_size(after))}, axis);
  }
  require((mode == "edge" || mode == "wrap" || mode == "reflect") && size > 0,
          "the mode {:.40} is unsupported", mode);
  Shape sources = all_axes(with_size(before + size + after)[axis]);
  for (int64_t& source : sources) source = padded_source(mode, source - before, size);
  return call.make.gather(x, call.make.constant(Array::of({std::ssize(sources)}, sources)), axis);
}

Tensor pad(const Call& call) {
  Tensor x = call[0];
  const Shape pads = call.integers(1);
  const Axes axes = call.has(3) ? call.integers(3) : all_axes(x.rank());
  require(pads.size() == 2 * axes.size(), "needs two pads for each axis");
  for (size_t i = 0; i < axes.size(); ++i)
    x = pad_axis(call, x, x.axis(axes[i]), pads[i], pads[axes.size() + i]);
  return x;
}

}  // namespace

void add_indexing_ops(Importers& table) {
  table["Concat"] = [](const Call& call) {
    return call.make.concat(call.inputs(), call[0].axis(call.integer("axis")));
  };
  table["Split"] = split;
  table["Slice"] = slice;
  table["Gather"] = [](const Call& call) {
    return call.make.gather(call[0], call[1], call[0].axis(call.integer("axis")),
                            call.node.outputs.front());
  };
  table["GatherElements"] = gather_elements;
  table["GatherND"] = gather_nd;
  table["Pad"] = pad;
  table["Resize"] = resize;
}

}  // namespace thinbit
