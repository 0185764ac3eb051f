#include "base/file.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "base/atomic_file.h"
#include "base/file_lock.h"
#include "base/mapped_file.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

TEST(ReadFile, KeepsEveryByte) {
  const Scratch scratch;
  const std::string bytes = std::string("\xef\xbb\xbf\r\n\0\xff", 7) + std::string(200'000, 'x');
  EXPECT_EQ(read_file(scratch.write("file", bytes)), bytes);
  EXPECT_EQ(read_file(scratch.write("empty", "")), "");
}

TEST(ReadFile, ReadsAPipeUpToTheLimit) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  {
    const std::jthread writer([&] { scratch.write("pipe", "1234"); });
    EXPECT_EQ(read_file(scratch / "pipe", 4), "1234");
  }
  const std::jthread writer([&] { scratch.write("pipe", "12345"); });
  EXPECT_THAT([&] { read_file(scratch / "pipe", 4); }, fails_with("limit of 4 bytes"));
}

TEST(ReadFile, NamesTheCause) {
  const Scratch scratch;
  EXPECT_THAT([&] { read_file(scratch / "absent"); }, fails_with("absent: No such file"));
  EXPECT_THAT([&] { read_file(scratch.path()); }, fails_with("Is a directory"));
  EXPECT_THAT([&] { read_file(scratch.write("large", "123"), 2); }, fails_with("limit of 2"));
}

TEST(File, RefusesWhatItCannotSeekIn) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { return File(scratch / "pipe"); }, fails_with("Not a regular file"));
  EXPECT_THAT([&] { return File(scratch.path()); }, fails_with("Is a directory"));
}

TEST(File, ReportsAReadPastItsEnd) {
  const Scratch scratch;
  const File file(scratch.write("file", "123"));
  std::array<std::byte, 3> out{};
  EXPECT_THAT([&] { file.read_at(1, out); }, fails_with("ends after 3 bytes"));
}

TEST(MappedFile, OutlivesAMoveAndAReplacement) {
  const Scratch scratch;
  MappedFile mapped(scratch.write("empty", ""));
  EXPECT_TRUE(mapped.bytes().empty());
  mapped = MappedFile(scratch.write("file", "ab"));
  write_file(scratch / "file", "new");
  EXPECT_THAT(mapped.bytes(), ElementsAre(std::byte{'a'}, std::byte{'b'}));
}

TEST(FileLock, AdmitsOneHolderAndLeavesNoFile) {
  const Scratch scratch;
  std::atomic<int> holders = 0;
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 100; ++i) {
        const FileLock lock(scratch / "lock");
        EXPECT_EQ(++holders, 1);
        std::this_thread::yield();
        --holders;
      }
    });
  }
  threads = {};
  EXPECT_THAT(scratch.names(), ElementsAre());
}

class AtomicFileTest : public testing::Test {
 protected:
  const Scratch scratch;
  const fs::path path = scratch.write("file", "old");
  const std::vector<std::byte> filler = std::vector(10'000, std::byte{'x'});
};

TEST_F(AtomicFileTest, ChangesNothingWithoutACommit) {
  AtomicFile(path).write_at(0, filler);
  EXPECT_EQ(read_file(path), "old");
  EXPECT_THAT(scratch.names(), ElementsAre("file"));
}

TEST_F(AtomicFileTest, KeepsTheOldFileWhenTheDiskFills) {
  const auto write_without_room = [&] {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit room{4096, 4096};
    setrlimit(RLIMIT_FSIZE, &room);
    _exit(testing::Matches(fails_with("cannot write"))(
        [&] { write_file(path, std::string(10'000, 'x')); }));
  };
  EXPECT_EXIT(write_without_room(), testing::ExitedWithCode(1), "");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_THAT(scratch.names(), ElementsAre("file"));
}

TEST_F(AtomicFileTest, KeepsTheOldFileWhenKilledAndLaterClearsTheLitter) {
  const auto die_while_writing = [&] {
    const AtomicFile file(path);
    file.write_at(0, filler);
    raise(SIGKILL);
  };
  for (int i = 0; i < 3; ++i)
    EXPECT_EXIT(die_while_writing(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_THAT(scratch.names(), ElementsAre("file", "file.partial"));
  write_file(path, "new");
  EXPECT_EQ(read_file(path), "new");
  EXPECT_THAT(scratch.names(), ElementsAre("file"));
}

TEST_F(AtomicFileTest, NeverShowsAMixOfTwoWriters) {
  const auto write_often = [&](char letter) {
    for (int i = 0; i < 20; ++i) {
      write_file(path, std::string(1000 + letter, letter));
      const std::string seen = read_file(path);
      EXPECT_EQ(seen, std::string(1000 + seen[0], seen[0]));
    }
  };
  const std::jthread other(write_often, 'a');
  write_often('b');
}

TEST_F(AtomicFileTest, KeepsLinksAndPermissions) {
  const auto owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, owner_only);
  fs::create_symlink(path, scratch / "link");
  write_file(scratch / "link", "new");
  EXPECT_EQ(read_file(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), owner_only);
}

TEST_F(AtomicFileTest, ReplacesOnlyRegularFiles) {
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { write_file(scratch / "pipe", ""); }, fails_with("not a regular file"));
  EXPECT_THAT([&] { write_file(scratch / "absent/file", ""); }, fails_with("No such file"));
}

}  // namespace
}  // namespace thinbit
