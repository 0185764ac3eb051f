#include "tensor/view.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace thinbit {
namespace {

std::vector<int64_t> places_of(const View& view) {
  std::vector<int64_t> places = all_axes(view.count());
  for (int64_t& place : places) place = view.offset_of(place);
  return places;
}

TEST(View, ReshapingCollapsingAndSpreadingKeepTheElements) {
  std::minstd_rand random(1);
  int viewed = 0;
  int spread = 0;
  for (int round = 0; round < 2000; ++round) {
    Shape shape(1 + random() % 4);
    for (int64_t& size : shape) size = 1 + static_cast<int64_t>(random() % 4);
    Axes order = all_axes(std::ssize(shape));
    std::ranges::shuffle(order, random);
    View view = View::dense(shape).permuted(order);
    if (round % 3 == 0) view = view.sliced(0, view.shape[0] - 1, (view.shape[0] + 1) / 2, -2);
    const std::vector<int64_t> places = places_of(view);
    ASSERT_EQ(places_of(view.collapsed()), places);

    std::ranges::shuffle(shape, random);
    if (element_count(shape) != view.count()) shape = {view.count()};
    if (const auto reshaped = view.reshaped(shape)) {
      ASSERT_EQ(places_of(*reshaped), places);
      ++viewed;
    }
    if (!view.keeps_to_rows(4)) continue;
    std::vector<int64_t> moved = places;
    for (int64_t& place : moved) place = place / 4 * 7 + place % 4;
    ASSERT_EQ(places_of(view.spread(4, 7)), moved);
    ++spread;
  }
  EXPECT_GT(std::min(viewed, spread), 500);
}

}  // namespace
}  // namespace thinbit
