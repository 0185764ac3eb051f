#include "formats/gguf.h"

#include <gtest/gtest.h>

#include "formats/gguf_rows.h"
#include "support/errors.h"
#include "support/gguf_bytes.h"
#include "support/scratch.h"

namespace thinbit {
namespace {

using namespace gguf_bytes;
using testing::ElementsAre;

constexpr uint32_t f32 = 0;
constexpr uint32_t q4_0 = 2;
constexpr uint32_t i2_s = 36;

const std::string valid = file_of(
    {key("general.alignment", 4, u32(32)), key("small", 1, "\xfe"), key("half", 6, bytes_of(0.5F)),
     key("flag", 7, "\1"), key("words", 9, u32(8) + u64(2) + text("a") + text("")),
     key("numbers", 9, u32(3) + u64(2) + bytes_of<int16_t>(-3) + bytes_of<int16_t>(4))},
    {matrix("floats", 2, 3, f32, 0), matrix("blocks", 2, 32, q4_0, 32)}, 32 + 36);

class GgufTest : public testing::Test {
 protected:
  Gguf open(const std::string& bytes) const {
    // Some file systems flush a file that is overwritten, which is slow.
    std::filesystem::remove(scratch_ / "model.gguf");
    return Gguf(scratch_.write("model.gguf", bytes));
  }

  void read_everything(const std::string& bytes) const {
    const Gguf gguf = open(bytes);
    WeightRow row;
    for (const auto& [name, entry] : gguf.tensors()) {
      const StoredTensor tensor = stored_tensor(entry);
      tensor.read_row(tensor.shape.size() == 2 ? tensor.shape[0] - 1 : 0, row);
      EXPECT_LE(row.inputs, 4 * std::ssize(bytes));
    }
  }

  void expect_error(const std::string& bytes, const std::string& words) const {
    EXPECT_THAT([&] { read_everything(bytes); }, fails_with(words));
  }

  Scratch scratch_;
};

TEST_F(GgufTest, ValuesAreCheckedByType) {
  const Gguf gguf = open(valid);
  const GgufHeader& keys = gguf.metadata();
  EXPECT_EQ(keys.get<int64_t>("small"), -2);
  EXPECT_EQ(keys.get<double>("small"), -2);
  EXPECT_EQ(keys.get<double>("half"), 0.5);
  EXPECT_EQ(keys.get<bool>("flag"), true);
  EXPECT_EQ(keys.get<bool>("absent"), std::nullopt);
  EXPECT_THAT(keys.list<std::string_view>("words"), ElementsAre("a", ""));
  EXPECT_THAT(keys.list<int64_t>("numbers"), ElementsAre(-3, 4));
  EXPECT_THAT(keys.list<int64_t>("small"), ElementsAre(-2));
  EXPECT_THAT([&] { keys.get<int64_t>("half"); }, fails_with("half holds a number where a whole"));
  EXPECT_THAT([&] { keys.get<int64_t>("numbers"); }, fails_with("numbers must be one value"));
  EXPECT_EQ(gguf.tensors().at("blocks").shape, (Shape{2, 32}));
}

TEST_F(GgufTest, EveryTruncationIsAnError) {
  read_everything(valid);
  for (size_t size = 0; size < valid.size(); ++size) {
    expect_error(valid.substr(0, size), size < 4 ? "not a GGUF file" : "cut short");
  }
}

TEST_F(GgufTest, AnyFieldAtItsExtremesIsAnErrorOrStaysWithinTheFile) {
  for (const std::string& value : {u32(0), u32(-1), u64(0), u64(-1), u64(INT64_MAX)}) {
    for (size_t place = 0; place + value.size() <= valid.size(); ++place) {
      try {
        read_everything(std::string(valid).replace(place, value.size(), value));
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("model.gguf"));
      }
    }
  }
}

TEST_F(GgufTest, FaultsAreNamed) {
  expect_error(std::string(lfs_pointer), "Git LFS pointer");
  expect_error("GGUF" + u32(1), "version 1");
  expect_error("GGUF" + u32(3 << 24), "big-endian");
  expect_error(file_of({key("a", 7, "\1"), key("a", 7, "\1")}, {}), "the key a twice");
  expect_error(file_of({key("a", 13, "")}, {}), "a has the unknown value type 13");
  expect_error(file_of({key("a", 9, u32(9) + u64(1))}, {}), "a is a list of lists");
  expect_error(file_of({key("general.alignment", 4, u32(24))}, {}), "a power of two");
  expect_error(file_of({key("split.count", 4, u32(2)), key("split.no", 4, u32(2))}, {}),
               "split.no = 2");
  expect_error(file_of({}, {matrix("a", 1, 8, f32, 0), matrix("a", 1, 8, f32, 32)}, 64),
               "repeats the tensor a");
  expect_error(file_of({}, {matrix("a", 2, 8, f32, 0), matrix("b", 1, 8, f32, 32)}, 64),
               "tensor a: it needs 64 bytes but has 32");
  expect_error(file_of({}, {matrix("a", 1, 8, f32, 4)}, 64), "tensor a is not aligned");
  expect_error(file_of({}, {matrix("a", 2, 16, q4_0, 0)}, 64), "not whole Q4_0 blocks");
  expect_error(file_of({}, {matrix("a", 0, 8, f32, 0)}), "[0, 8] is empty");
  expect_error(file_of({}, {matrix("a", 1, 128, i2_s, 0)}, 35), "it needs 36 bytes but has 35");
  expect_error(file_of({}, {matrix("a", 1, 128, i2_s, 0)}) + std::string(36, '\3'), "a holds a 2");
  expect_error(file_of({}, {matrix("a", 1, 256, 16, 0)}, 66), "tensor a: its type is IQ2_XXS");
  expect_error(file_of({}, {matrix("a", 1, 256, 99, 0)}, 66), "its type is 99");
}

}  // namespace
}  // namespace thinbit
