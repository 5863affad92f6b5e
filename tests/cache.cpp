#include <fstream>
#include <thread>

#include "jit/disk_cache.hpp"
#include "support/process.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

namespace fs = std::filesystem;
using weft::jit::DiskCache;

TEST_SUITE("cache") {
  TEST_CASE("an entry comes back only whole, and only for its own key") {
    const TemporaryFolder folder;
    const DiskCache cache(folder.path() / "new");
    const std::string binary("with\0zero\r\n", 11);
    cache.store("driver 1\nsource", binary);
    CHECK(cache.load("driver 1\nsource") == binary);
    CHECK(!cache.load("driver 2\nsource"));
    CHECK(fs::status(folder.path() / "new").permissions() == fs::perms::owner_all);

    const fs::path file = fs::directory_iterator(folder.path() / "new")->path();
    const std::string entry = contents(file);
    for (std::size_t at = 0; at < entry.size(); ++at) {
      std::string flipped = entry;
      flipped[at] ^= 1;
      for (const std::string& damaged : {flipped, entry.substr(0, at)}) {
        std::ofstream(file, std::ios::binary) << damaged;
        CHECK(!cache.load("driver 1\nsource"));
      }
    }
  }

  TEST_CASE("an entry that others could have written is not loaded") {
    const TemporaryFolder folder;
    const weft::jit::DiskCache cache(folder.path());
    cache.store("key", "binary");
    const std::filesystem::path file = cache.entries().at(0).path;
    using std::filesystem::perms;
    CHECK(status(file).permissions() == (perms::owner_read | perms::owner_write));
    CHECK(cache.load("key") == "binary");
    permissions(file, perms::owner_all | perms::group_write);
    CHECK(!cache.load("key"));
  }

  TEST_CASE("it stays within its size, and leaves other files alone") {
    const TemporaryFolder folder;
    std::ofstream(folder.path() / "notes.txt") << std::string(9000, 'x');
    const DiskCache cache(folder.path(), 5000);
    int kept = 0;
    for (int entry = 0; entry < 20; ++entry)
      cache.store(std::to_string(entry), std::string(1000, 'b'));
    for (int entry = 0; entry < 20; ++entry) kept += cache.load(std::to_string(entry)) ? 1 : 0;
    CHECK(kept == 4);
    CHECK(fs::exists(folder.path() / "notes.txt"));
  }

  TEST_CASE("two threads that want a new kernel on twin devices") {
    const weft::Context twins(selectors(1) + "," + selectors(1));
    const int secret =
        static_cast<int>(draw(1, 1 << 30)) ^ static_cast<int>(std::random_device()() >> 2);
    const std::string source =
        "kernel void k(global int* x) { x[0] = " + std::to_string(secret) + "; }";
    std::array<int, 2> results{};
    {
      std::array<std::jthread, 2> threads;
      for (int index = 0; index < 2; ++index) {
        threads[index] = std::jthread([&, index] {
          const auto x = twins.buffer<int>(1);
          twins.launch(twins.kernel(source, "k"), weft::Range(1).on(twins.device(index)),
                       weft::overwrite(x));
          results[index] = x.to_host()[0];
        });
      }
    }
    CHECK(results == std::array{secret, secret});
    const Index compiles = twins.counters().compiles;
    CHECK(compiles >= 1);
    twins.kernel(source, "k");
    CHECK(twins.counters().compiles == compiles);
  }
}

}  // namespace
}  // namespace testing
