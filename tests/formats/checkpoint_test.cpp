#include "formats/checkpoint.h"

#include "support/errors.h"
#include "support/scratch.h"

namespace thinbit {
namespace {

using testing::AllOf;
using testing::ElementsAre;

class CheckpointTest : public testing::Test {
 protected:
  // Each tensor is the one number `value`.
  void write_shard(std::string_view file, const std::vector<std::string>& names,
                   float value) const {
    std::vector<TensorInfo> tensors(names.size());
    for (size_t i = 0; i < names.size(); ++i) tensors[i].name = names[i];
    SafetensorsWriter writer(scratch / file, tensors);
    for (const auto& name : names) writer.write(name, 0, std::as_bytes(std::span(&value, 1)));
    writer.commit();
  }

  void write_index(std::string_view map) const {
    scratch.write(shard_index_name, fmt::format(R"({{"weight_map": {{{}}}}})", map));
  }

  float read(std::string_view name) const {
    float value = 0;
    Checkpoint(scratch.path()).read_floats(name, 0, {&value, 1});
    return value;
  }

  auto opening() const {
    return [this] { return Checkpoint(scratch.path()); };
  }

  const Scratch scratch;
};

TEST_F(CheckpointTest, LetsTheIndexDecide) {
  write_shard("1.safetensors", {"a", "b", "unlisted"}, 1);
  write_shard("2.safetensors", {"a", "b"}, 2);
  write_shard("consolidated.safetensors", {"a", "stray"}, 3);
  scratch.write("junk.safetensors", "junk");
  write_index(R"("a": "2.safetensors", "b": "1.safetensors")");
  EXPECT_EQ(read("a"), 2);
  EXPECT_EQ(read("b"), 1);
  const Checkpoint checkpoint(scratch.path());
  EXPECT_THAT(checkpoint.names(), ElementsAre("a", "b"));
  EXPECT_EQ(checkpoint.find("unlisted"), nullptr);
  EXPECT_THAT(checkpoint.files(), ElementsAre(scratch / shard_index_name, scratch / "1.safetensors",
                                              scratch / "2.safetensors"));
}

TEST_F(CheckpointTest, PrefersTheSingleFileToAStaleIndex) {
  write_shard(single_weights_name, {"a"}, 5);
  write_index(R"("a": "gone.safetensors")");
  EXPECT_EQ(read("a"), 5);
  EXPECT_THAT([&] { read("b"); }, fails_with("model.safetensors has no tensor b"));
}

TEST_F(CheckpointTest, NamesTheShardAndTheTensor) {
  write_index(R"("head": "1.safetensors")");
  EXPECT_THAT(opening(), AllOf(fails_with("1.safetensors is missing"), fails_with("head")));
  write_shard("1.safetensors", {"other"}, 1);
  EXPECT_THAT(opening(), fails_with("1.safetensors lacks tensor head"));
  scratch.write("1.safetensors", lfs_pointer);
  EXPECT_THAT(opening(), fails_with("1.safetensors is a Git LFS pointer"));
}

TEST_F(CheckpointTest, RefusesAnIndexThatPointsElsewhere) {
  for (const char* shard : {R"("../x")", R"("/x")", R"("..")", R"("")", R"("a\u0000b")", "7"}) {
    write_index(fmt::format(R"("a": {})", shard));
    EXPECT_THAT(opening(), fails_with("not the name of a file beside it")) << shard;
  }
  write_index(fmt::format(R"("a": "{:x<256}")", ""));
  EXPECT_THAT(opening(), fails_with("not the name of a file beside it"));
  write_index("");
  EXPECT_THAT(opening(), fails_with("no `weight_map`"));
}

TEST_F(CheckpointTest, SaysWhyThereAreNoWeights) {
  EXPECT_THAT([&] { Checkpoint(scratch / "absent"); }, fails_with("absent is not a folder"));
  EXPECT_THAT(opening(), fails_with("has no weights"));
  scratch.write("pytorch_model.bin", "");
  EXPECT_THAT(opening(), fails_with("only as pytorch_model.bin"));
}

}  // namespace
}  // namespace thinbit
