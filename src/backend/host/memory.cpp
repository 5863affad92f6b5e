#include "backend/host/memory.hpp"

#include <cstring>
#include <new>

#include "base/error.hpp"

namespace weft::backend {
namespace {

class HostMemory final : public Memory {
 public:
  explicit HostMemory(Index bytes) {
    host = static_cast<std::byte*>(operator new(bytes, alignment, std::nothrow));
    if (host == nullptr) {
      detail::fail(ErrorCode::out_of_memory, "the host has no room for {}",
                   detail::format_bytes(bytes));
    }
  }
  ~HostMemory() override { operator delete(host, alignment); }

 private:
  static constexpr std::align_val_t alignment{128};
};

}  // namespace

std::unique_ptr<Memory> allocate_on_host(Index bytes) {
  return std::make_unique<HostMemory>(bytes);
}

Copy simplified(Copy copy) {
  auto& [width, rows, slices] = copy.extents;
  for (int pass = 0; pass < 2; ++pass) {
    const bool rows_adjoin = copy.from.pitches[0] == width && copy.to.pitches[0] == width;
    if (rows != 1 && !rows_adjoin) break;
    copy.extents = {width * rows, slices, 1};
    copy.from.pitches[0] = copy.from.pitches[1];
    copy.to.pitches[0] = copy.to.pitches[1];
  }
  return copy;
}

void copy_on_host(const Copy& copy, const std::byte* from, std::byte* to) {
  const Copy simple = simplified(copy);
  for (Index slice = 0; slice < simple.extents[2]; ++slice) {
    for (Index row = 0; row < simple.extents[1]; ++row) {
      const auto start = [&](const Place& place) {
        return place.offset + row * place.pitches[0] + slice * place.pitches[1];
      };
      std::memmove(to + start(simple.to), from + start(simple.from), simple.extents[0]);
    }
  }
}

}  // namespace weft::backend
