#include "base/error.h"
#include "kernels/harness.h"

namespace thinbit {
namespace {

using ChoiceTest = KernelTest;
FOR_EACH_ISA(ChoiceTest);

TEST_P(ChoiceTest, AWholeNameGivesThatVariantAndOtherwiseTheFastestWins) {
  const std::string name = kernels.name;
  EXPECT_EQ(&choose_kernels(name), &kernels);
  EXPECT_THROW(choose_kernels(name + "+"), Error);
  const Kernels* const fastest = available_kernels().back();
  EXPECT_EQ(&choose_kernels(""), fastest);
  for (const std::string_view family : {"avx512", "neon"}) {
    if (name.starts_with(family)) {
      EXPECT_EQ(&choose_kernels(family), fastest);
    }
  }
}

}  // namespace
}  // namespace thinbit
