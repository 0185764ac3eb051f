#include "formats/safetensors.h"

#include <rapidcheck.h>

#include <cstring>
#include <utility>

#include "base/mapped_file.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace thinbit {
namespace {

using testing::ElementsAre;

std::string file_bytes(std::string_view header, size_t data_bytes, uint64_t length) {
  std::string bytes(8, '\0');
  std::memcpy(bytes.data(), &length, 8);
  return bytes.append(header).append(data_bytes, '\0');
}

class SafetensorsTest : public testing::Test {
 protected:
  auto opening(std::string_view bytes) const {
    return [file = scratch.write("model.safetensors", bytes)] { return SafetensorsFile(file); };
  }
  auto opening(std::string_view header, size_t data_bytes) const {
    return opening(file_bytes(header, data_bytes, header.size()));
  }

  const Scratch scratch;
  const std::filesystem::path path = scratch / "model.safetensors";
  const std::string valid = R"({"w":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]}})";
};

TEST_F(SafetensorsTest, ReadsBackAnyPieceOfWhatWasWrittenInAnyOrder) {
  EXPECT_TRUE(rc::check([&](const std::vector<std::vector<float>>& values) {
    std::vector<TensorInfo> tensors;
    for (const auto& list : values) {
      tensors.push_back({std::to_string(tensors.size()), DType::f32, {std::ssize(list)}});
    }
    SafetensorsWriter writer(path, tensors, {{"note", "é\"\n"}});
    for (size_t i = values.size(); i-- > 0;) {
      const auto bytes = std::as_bytes(std::span(values[i]));
      const int64_t cut = *rc::gen::inRange<int64_t>(0, std::ssize(bytes) + 1);
      writer.write(i, cut, bytes.subspan(cut));
      writer.write(tensors[i].name, 0, bytes.first(cut));
    }
    writer.commit();

    const SafetensorsFile file(path);
    RC_ASSERT(file.metadata().at("note") == "é\"\n");
    RC_ASSERT(file.tensors().size() == values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const int64_t first = *rc::gen::inRange<int64_t>(0, std::ssize(values[i]) + 1);
      std::vector<float> read(values[i].size() - first);
      file.read_floats(*file.find(tensors[i].name), first, read);
      RC_ASSERT(std::equal(read.begin(), read.end(), values[i].begin() + first));
    }
  }));
}

TEST_F(SafetensorsTest, AlignsTensorsInAMapping) {
  std::vector<std::byte> bytes(64, std::byte{7});
  SafetensorsWriter writer(path, {{"z", DType::u8, {64}}, {"a", DType::u8, {3}}});
  writer.write("z", 0, bytes);
  bytes.assign(3, std::byte{9});
  writer.write("a", 0, bytes);
  writer.commit();
  const SafetensorsFile file(path);
  EXPECT_EQ(file.find("z")->offset, 4096);
  EXPECT_EQ(file.find("b"), nullptr);
  EXPECT_THAT(MappedFile(path).bytes().subspan(4096 + 64), testing::ElementsAreArray(bytes));
}

TEST_F(SafetensorsTest, RefusesMisuseOfTheWriter) {
  const std::vector<std::byte> bytes(4);
  {
    SafetensorsWriter writer(path, {{"w", DType::f32, {2}}});
    EXPECT_THAT([&] { writer.write("w", 5, bytes); }, fails_with("too few"));
    EXPECT_THAT([&] { writer.write("v", 0, bytes); }, fails_with("not declared"));
    writer.write("w", 4, bytes);
    EXPECT_THAT([&] { writer.commit(); }, fails_with("8 bytes, but 4 were written"));
  }
  const TensorInfo twice{"w", DType::u8, {1}};
  EXPECT_THAT([&] { SafetensorsWriter(path, {twice, twice}); }, fails_with("is taken"));
  EXPECT_THAT(scratch.names(), ElementsAre());
}

TEST_F(SafetensorsTest, RefusesAReadOutsideATensorOrOfIntegers) {
  const SafetensorsFile file = opening(valid, 24)();
  TensorInfo tensor = *file.find("w");
  std::vector<float> out(2);
  EXPECT_THAT([&] { file.read_floats(tensor, 5, out); }, fails_with("w has 6 elements"));
  EXPECT_THAT([&] { file.read_floats(tensor, -1, out); }, fails_with("w has 6 elements"));
  tensor.dtype = DType::i32;
  EXPECT_THAT([&] { file.read_floats(tensor, 0, out); }, fails_with("w is i32"));
}

TEST_F(SafetensorsTest, RefusesEveryTruncation) {
  const std::string whole = file_bytes(valid, 24, valid.size());
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(opening(whole.substr(0, size)), fails_with("cut short")) << size;
  }
  EXPECT_THAT(opening(whole + "x"), fails_with("1 stray bytes"));
}

TEST_F(SafetensorsTest, RefusesEachNumberAtItsExtremes) {
  for (const uint64_t length : {0UL, 100'000'000UL, uint64_t{INT64_MAX}, UINT64_MAX}) {
    EXPECT_THAT(opening(file_bytes(valid, 24, length)), fails_with("model.safetensors")) << length;
  }
  for (const std::string extreme : {"0", "-1", "1.5", "null", "4611686018427387904",
                                    "9223372036854775807", "18446744073709551615", "1e30"}) {
    for (size_t place = 0; place < 4; ++place) {
      std::vector<std::string> numbers{"2", "3", "0", "24"};
      if (std::exchange(numbers[place], extreme) == extreme) continue;
      const std::string header =
          fmt::format(R"({{"w":{{"dtype":"F32","shape":[{},{}],"data_offsets":[{},{}]}}}})",
                      numbers[0], numbers[1], numbers[2], numbers[3]);
      EXPECT_THAT(opening(header, 24), fails_with("model.safetensors: cannot read w")) << header;
    }
  }
}

TEST_F(SafetensorsTest, OpensOrRefusesAnyChangedByte) {
  EXPECT_TRUE(rc::check([&](char byte) {
    std::string bytes = file_bytes(valid, 24, valid.size());
    bytes[*rc::gen::inRange<size_t>(0, 8 + valid.size())] = byte;
    try {
      const SafetensorsFile file = opening(bytes)();
      RC_ASSERT(file.tensors().at(0).offset + file.tensors().at(0).bytes == std::ssize(bytes));
    } catch (const Error& error) {
      RC_ASSERT(std::string(error.what()).find("model.safetensors") != std::string::npos);
    }
  }));
}

TEST_F(SafetensorsTest, NamesOtherFaults) {
  EXPECT_THAT(opening(lfs_pointer), fails_with("Git LFS pointer"));
  EXPECT_THAT(opening("<!DOCTYPE html>"), fails_with("not a safetensors file"));
  EXPECT_THAT(opening("[]", 0), fails_with("must be a JSON object"));
  EXPECT_THAT(opening(R"({"w":1})", 0), fails_with("w: it has no `dtype`"));
  EXPECT_THAT(opening(R"({"w":{"dtype":"F4"}})", 0), fails_with("dtype F4 is not supported"));
  EXPECT_THAT(opening(R"({"__metadata__":{"a":1}})", 0), fails_with("object of strings"));
  const std::string overlap = R"({"v":{"dtype":"U8","shape":[1],"data_offsets":[3,4]},)";
  EXPECT_THAT(opening(overlap + valid.substr(1), 24), fails_with("v overlaps"));
}

}  // namespace
}  // namespace thinbit
