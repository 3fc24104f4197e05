#include "cache/disk_cache.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "cache/memory_cache.hpp"
#include "cache/source_digest.hpp"
#include "support/scratch_directory.hpp"

namespace constmem::detail {
namespace {

namespace fs = std::filesystem;
constexpr std::size_t mib = 1 << 20;

digest key(int number) { return digest{}.with(number); }

std::size_t total_bytes(const disk_cache& cache) {
  std::size_t total = 0;
  for (const disk_cache::entry& each : cache.entries()) total += each.bytes;
  return total;
}

template <class Body>
pid_t in_child(Body body) {
  const pid_t child = fork();
  if (child == 0) _exit(body() ? 0 : 1);
  return child;
}

int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

class cache : public testing::Test {
 protected:
  scratch_directory scratch;
  disk_cache disk{scratch.path / "cache", mib};
};

TEST_F(cache, is_private_and_keeps_what_it_is_given) {
  const std::string value{"with\0zero", 9};
  disk.store(key(1), value);
  EXPECT_EQ(disk.load(key(1)), value);
  EXPECT_EQ(disk.load(key(2)), std::nullopt);
  EXPECT_EQ(fs::status(disk.directory()).permissions(), fs::perms::owner_all);
  fs::permissions(disk.entries().at(0).path, fs::perms::all);
  EXPECT_EQ(disk.load(key(1)), std::nullopt);
}

TEST_F(cache, rebuilds_an_entry_that_is_damaged_anywhere) {
  disk.store(key(1), "value");
  const fs::path path = disk.entries().at(0).path;
  const std::string whole = read_file(path);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      std::ofstream{path, std::ios::binary} << damaged;
      EXPECT_EQ(disk.load(key(1)), std::nullopt) << at;
    }
  }
  EXPECT_EQ(disk.load_or_build(key(1), [] { return "again"; }), "again");
  EXPECT_EQ(disk.load(key(1)), "again");
}

TEST_F(cache, stays_under_its_cap_and_drops_the_least_recently_used) {
  disk.store(key(0), "often used");
  const fs::path foreign = scratch.write("cache/notes.constmem", std::string(2 * mib, 'x'));
  for (int number = 1; number < 1000; ++number) {
    disk.store(key(number), std::string(10'000, 'v'));
    if (number % 20 == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds{5});  // Files' clock.
    ASSERT_TRUE(disk.load(key(0)));
    ASSERT_LE(total_bytes(disk), mib);
  }
  EXPECT_FALSE(disk.load(key(1)));
  EXPECT_TRUE(disk.load(key(999)));
  EXPECT_TRUE(fs::exists(foreign));
}

TEST_F(cache, serves_sixteen_cold_processes_while_a_writer_is_killed) {
  const std::string value(200'000, 'v');
  const pid_t doomed = in_child([&] {
    for (int round = 0; round < 100'000; ++round) disk.store(key(round % 2), value);
    return true;
  });
  std::vector<pid_t> ranks(16);
  for (pid_t& rank : ranks) {
    rank = in_child([&] {
      bool right = true;
      for (int round = 0; round < 50; ++round) {
        right = right &&
                disk.load_or_build(key(round % 2), [&] { return std::string{value}; }) == value;
      }
      return right;
    });
  }
  kill(doomed, SIGKILL);
  EXPECT_TRUE(WIFSIGNALED(status_of(doomed)));
  for (const pid_t rank : ranks) EXPECT_EQ(status_of(rank), 0);
}

TEST_F(cache, a_full_or_unwritable_disk_only_makes_it_miss) {
  const auto build = [] { return std::string(100'000, 'v'); };
  EXPECT_EQ(status_of(in_child([&] {
              const rlimit tiny{1000, 1000};
              return std::signal(SIGXFSZ, SIG_IGN) != SIG_ERR &&
                     setrlimit(RLIMIT_FSIZE, &tiny) == 0 &&
                     disk.load_or_build(key(1), build) == build() && disk.entries().empty();
            })),
            0);
  disk_cache blocked{scratch.write("file", "") / "cache", mib};
  EXPECT_EQ(blocked.load_or_build(key(1), build), build());
}

TEST(memory_cache, threads_make_one_value_once_and_different_values_at_once) {
  memory_cache<int> values{8};
  std::atomic<int> started{0};
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&, wanted = thread % 2] {
      const auto make = [&] {
        ++started;
        while (started < 2) std::this_thread::yield();  // Never ends if makers take turns.
        return std::make_unique<int>(wanted);
      };
      EXPECT_EQ(*values.get(key(wanted), make), wanted);
    });
  }
  threads.clear();
  EXPECT_EQ(started, 2);
}

TEST(memory_cache, stays_under_its_cap_but_keeps_what_is_in_use) {
  memory_cache<int> values{8};
  int made = 0;
  const auto get = [&](int number) {
    return values.get(key(number), [&] { return ++made, std::make_unique<int>(number); });
  };
  const std::shared_ptr<int> held = get(0);
  const std::shared_ptr<int> also_held = get(1);
  for (int number = 2; number < 1'000'000; ++number) get(number);
  EXPECT_EQ(values.size(), 8U);
  EXPECT_EQ(*get(0) + *get(1), 1);
  EXPECT_EQ(made, 1'000'000);
}

TEST(memory_cache, a_failure_is_not_remembered) {
  memory_cache<int> values{8};
  EXPECT_THROW(values.get(key(1), []() -> std::unique_ptr<int> { throw std::range_error{""}; }),
               std::range_error);
  EXPECT_EQ(values.size(), 0U);
  EXPECT_EQ(*values.get(key(1), [] { return std::make_unique<int>(5); }), 5);
}

TEST(source_digest, follows_includes_to_any_depth_and_gives_up_on_macros) {
  const scratch_directory folder;
  const std::array directories{folder.path};
  const auto of = [&](std::string_view source) { return with_source({}, source, directories); };
  const std::string source =
      "// #include IGNORED\n  #  include <outer.h>\n#if __has_include(\"late.h\")\n#endif";
  folder.write("outer.h", "#include \"inner.h\"\n#include \"outer.h\"");
  folder.write("inner.h", "1");
  const std::optional<digest> first = of(source);
  ASSERT_TRUE(first);
  EXPECT_EQ(of(source), first);
  folder.write("inner.h", "2");
  const std::optional<digest> second = of(source);
  EXPECT_NE(second, first);
  folder.write("late.h", "");
  EXPECT_NE(of(source), second);
  EXPECT_EQ(of("#include NAME\n"), std::nullopt);
}

TEST(source_digest, sees_an_include_however_it_is_written) {
  const scratch_directory folder;
  const std::array directories{folder.path};
  for (const char* source :
       {"#inc\\\nlude \"part.h\"", "%:include <part.h>", "# /* a\n b */ include /**/ \"part.h\"",
        "auto text = R\"(/*)\";\n#include \"part.h\"", "#import \"part.h\"",
        "#include_next <part.h>"}) {
    folder.write("part.h", "1");
    const std::optional<digest> first = with_source({}, source, directories);
    folder.write("part.h", "2");
    EXPECT_NE(with_source({}, source, directories), first) << source;
  }
}

TEST(source_digest, follows_a_link_to_the_neighbours_of_both_its_ends) {
  const scratch_directory beside_link;
  const scratch_directory beside_target;
  fs::create_directory(beside_link.path / "inner");
  fs::create_symlink(beside_target.write("real.h", "#include \"neighbour.h\""),
                     beside_link.path / "inner/link.h");
  const auto key = [&] { return with_source({}, "#include <inner/link.h>", {{beside_link.path}}); };
  for (const fs::path& neighbour :
       {beside_link.path / "inner/neighbour.h", beside_target.path / "neighbour.h"}) {
    std::ofstream{neighbour} << "1";
    const std::optional<digest> first = key();
    std::ofstream{neighbour} << "2";
    EXPECT_NE(key(), first) << neighbour;
  }
}

}  // namespace
}  // namespace constmem::detail
