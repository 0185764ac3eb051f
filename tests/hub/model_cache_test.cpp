#include "hub/model_cache.h"

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "support/errors.h"
#include "support/scratch.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::Field;
using testing::SizeIs;

class ModelCacheTest : public testing::Test {
 protected:
  ModelCacheTest() { setenv("THINBIT_CACHE", cache.path().c_str(), 1); }

  // Builds are counted in a file, so that other processes' count too.
  fs::path get(const std::function<void()>& midway = [] {}) const {
    return cached_model(key, [&](const fs::path& path, const Metadata& metadata) {
      std::ofstream(log, std::ios::app) << 'x';
      SafetensorsWriter writer(path, {{"w", DType::u8, {100}}}, metadata);
      writer.write("w", 0, std::vector<std::byte>(100));
      midway();
      writer.commit();
    });
  }

  int builds() const { return static_cast<int>(fs::file_size(log)); }

  const Scratch cache;
  const Scratch model;
  const fs::path log = model.write("log", "");
  CacheKey key{"owner/name", "int8", "recipe", {model.write("weights", "1")}};
};

TEST_F(ModelCacheTest, BuildsOnce) {
  const fs::path path = get();
  EXPECT_EQ(get(), path);
  EXPECT_EQ(builds(), 1);
  EXPECT_NE(SafetensorsFile(path).find("w"), nullptr);
}

TEST_F(ModelCacheTest, ReplacesAStaleEntry) {
  const fs::path source = key.sources[0];
  const auto time = fs::last_write_time(source);
  get();
  key.recipe = "another";
  get();
  fs::last_write_time(model.write("weights", "another size"), time);
  get();
  fs::last_write_time(model.write("replacement", "another file"), time);
  fs::rename(model / "replacement", source);
  get();
  fs::last_write_time(source, time + std::chrono::seconds(2));
  const std::string name = get().filename();
  EXPECT_THAT(cache.names(), ElementsAre(name));
  EXPECT_EQ(builds(), 5);
}

TEST_F(ModelCacheTest, RebuildsAnEntryThatIsCutShort) {
  const fs::path path = get();
  const auto size = fs::file_size(path);
  for (const auto kept : {size - 1, size / 2, 0UL}) {
    fs::resize_file(path, kept);
    EXPECT_EQ(fs::file_size(get()), size);
  }
  EXPECT_EQ(builds(), 4);
}

TEST_F(ModelCacheTest, LeavesNothingAfterAFailedBuild) {
  EXPECT_THAT([&] { get([] { fail("NaN"); }); }, fails_with("NaN"));
  EXPECT_THAT(cache.names(), ElementsAre());
}

TEST_F(ModelCacheTest, RecoversFromAKilledBuild) {
  EXPECT_EXIT(get([] { raise(SIGKILL); }), testing::KilledBySignal(SIGKILL), "");
  EXPECT_THAT(list_cached_models(), ElementsAre(Field(&CacheEntry::model, "")));
  key.recipe = "another";
  const std::string name = get().filename();
  EXPECT_THAT(cache.names(), ElementsAre(name));
}

TEST_F(ModelCacheTest, BuildsOnceForTwoProcesses) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  const fs::path path = get([] { std::this_thread::sleep_for(std::chrono::milliseconds(100)); });
  if (child == 0) _exit(fs::exists(path) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(builds(), 1);
}

TEST_F(ModelCacheTest, KnowsAFolderByAnySpellingEvenOnceItIsGone) {
  fs::create_directory(model / "folder");
  fs::create_directory_symlink(model / "folder", model / "link");
  for (const fs::path& name : {model / "folder/", model / "link", fs::relative(model / "folder")}) {
    key.model = name;
    get();
  }
  EXPECT_EQ(builds(), 1);
  fs::remove(model / "folder");
  EXPECT_THAT(remove_cached_model(key.model + "/"), SizeIs(1));
}

TEST_F(ModelCacheTest, ListsAndRemovesOnlyItsOwnFiles) {
  cache.write("model.safetensors", "the user's");
  get();
  key.precision = "int4";
  get();
  key.model = "owner/other";
  get();
  EXPECT_THAT(list_cached_models(), ElementsAre(Field(&CacheEntry::precision, "int4"),
                                                Field(&CacheEntry::precision, "int8"),
                                                Field(&CacheEntry::model, "owner/other")));
  EXPECT_THAT(remove_cached_model("owner/name"), SizeIs(2));
  EXPECT_THAT(remove_all_cached_models(), SizeIs(1));
  EXPECT_THAT(cache.names(), ElementsAre("model.safetensors"));
}

TEST_F(ModelCacheTest, SaysHowToMoveACacheThatCannotBeWritten) {
  setenv("THINBIT_CACHE", (log / "below a file").c_str(), 1);
  EXPECT_THAT([&] { get(); }, fails_with("set THINBIT_CACHE"));
}

}  // namespace
}  // namespace thinbit
