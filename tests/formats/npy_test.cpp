#include "formats/npy.h"

#include "formats/npz.h"
#include "support/bytes.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/zip_files.h"

namespace thinbit {
namespace {

using testing::ElementsAre;

std::string npy_bytes(std::string_view type, std::string_view shape, size_t data_bytes) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}\n", type, shape);
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(data_bytes, '\xff');
}

class NpyTest : public testing::Test {
 protected:
  auto reading(std::string_view bytes) const {
    return [path = scratch.write("ids.npy", bytes)] { return read_npy(path); };
  }

  const Scratch scratch;
};

TEST_F(NpyTest, GivesIntegersOnlyForIntegers) {
  EXPECT_THAT(reading(npy_bytes("<i4", "1, 2", 8))().integers(), ElementsAre(-1, -1));
  EXPECT_THAT([&] { reading(npy_bytes("<f8", "1,", 8))().integers(); },
              fails_with("ids.npy holds f64"));
}

TEST_F(NpyTest, RefusesEveryTruncation) {
  const std::string whole = npy_bytes("<i8", "1, 2", 16);
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(reading(whole.substr(0, size)), fails_with("ids.npy: it is cut short")) << size;
  }
}

TEST_F(NpyTest, RefusesEachNumberAtItsExtremes) {
  for (const char* shape : {"0, 2", "-1, -2", "9223372036854775807,", "99999999999999999999,",
                            "4294967296, 4294967296", "1000000000000,", "2.0,", ","}) {
    EXPECT_THAT(reading(npy_bytes("<i8", shape, 16)), fails_with("ids.npy")) << shape;
  }
  for (const char version : {'\0', '\1', '\2', '\xff'}) {
    for (const char length : {'\0', '\xff'}) {
      const std::string bytes = npy_bytes("<i8", "2,", 16).replace(8, 4, 4, length);
      EXPECT_THAT(reading(std::string(bytes).replace(6, 1, 1, version)), fails_with("ids.npy"));
    }
  }
}

TEST_F(NpyTest, NamesOtherFaults) {
  EXPECT_THAT(reading(npy_bytes("|O", "1,", 8)), fails_with("'|O' is not a plain number"));
  EXPECT_THAT(reading(npy_bytes("", "1,", 8)), fails_with("not a plain number"));
  EXPECT_THAT(reading("PK\3\4"), fails_with(".npz archive"));
  EXPECT_THAT(reading("1, 2, 3, 4"), fails_with("not an .npy file"));
  EXPECT_THAT(reading(lfs_pointer), fails_with("Git LFS pointer"));
}

TEST_F(NpyTest, CommitsOnlyAFullArray) {
  const std::vector<float> row{1, 2, 3};
  NpyWriter writer(scratch / "out.npy", {2, 3});
  writer.write(row);
  EXPECT_THAT([&] { writer.commit(); }, fails_with("lacks its last 3 values"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "out.npy"));
  writer.write(row);
  EXPECT_THAT([&] { writer.write(row); }, fails_with("room for 0 more"));
  writer.commit();
  EXPECT_THAT(read_npy(scratch / "out.npy").shape, ElementsAre(2, 3));
}

TEST_F(NpyTest, WritesOnlyTypesThatNumPyHas) {
  EXPECT_THAT([&] { NpyWriter(scratch / "out.npy", {1}, DType::bf16); },
              fails_with("cannot hold bf16"));
}

class NpzTest : public testing::Test {
 protected:
  auto reading(std::string_view bytes, int64_t limit = max_npz_bytes) const {
    return [path = scratch.write("in.npz", bytes), limit] { return read_npz(path, limit); };
  }

  const Scratch scratch;
  const std::string ids = npy_bytes("<i4", "50,", 200);
  const std::string whole =
      write_zip(scratch / "whole.npz", {{"ids.npy", ids}, {"mask.npy", ids}, {"notes.txt", "?"}});
};

TEST_F(NpzTest, ReadsArraysUpToALimitOnAllOfThem) {
  const int64_t bytes = 2 * std::ssize(ids);
  EXPECT_THAT(reading(whole, bytes)(), ElementsAre(testing::Key("ids"), testing::Key("mask")));
  EXPECT_THAT(reading(whole, bytes - 1), fails_with("in.npz unpacks to more than"));
}

TEST_F(NpzTest, RefusesEveryTruncation) {
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(reading(whole.substr(0, size)), fails_with("in.npz")) << size;
  }
}

TEST_F(NpzTest, RefusesAWrongChecksumSizeOrOffset) {
  for (const size_t field : {16, 20, 24, 42}) {
    for (const uint32_t value : {1U, UINT32_MAX}) {
      const std::string bytes =
          std::string(whole).replace(whole.find("PK\1\2") + field, 4, bytes_of(value));
      EXPECT_THAT(reading(bytes), fails_with("in.npz")) << field << " " << value;
    }
  }
}

TEST_F(NpzTest, NamesOtherFaults) {
  EXPECT_THAT(reading(write_zip(scratch / "a", {{"x.npy", npy_bytes("|O", "1,", 8)}})),
              fails_with("in.npz/x.npy: its type"));
  EXPECT_THAT(reading(write_zip(scratch / "a", {{"x.txt", "?"}})), fails_with("holds no arrays"));
  EXPECT_THAT(reading(ids), fails_with("not an .npz archive"));
  EXPECT_THAT(reading(lfs_pointer), fails_with("Git LFS pointer"));
}

}  // namespace
}  // namespace thinbit
