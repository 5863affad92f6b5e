// For libFuzzer: the parsers that weft has of its own. An input's first byte picks one. Each may
// throw an Error, and nothing else.
#include <fstream>

#include "../support/process.hpp"
#include "../support/shuffled_device.hpp"
#include "jit/cuda_dialect.hpp"
#include "jit/subset.hpp"
#include "jit/translate.hpp"
#include "ops/stencil/source.hpp"
#include "runtime/runtime.hpp"
#include "runtime/selection.hpp"
#include "weft/weft.hpp"

namespace {

using namespace weft;
using namespace weft::detail;

const Context& fake_context() {
  static const auto& context =
      *new Context(std::make_shared<Runtime>(testing::shuffled_devices(1, 0, {})));
  return context;
}

void read_settings(std::string_view text) {
  const backend::DeviceInfo cpu{
      .description = {"opencl:0", "some cpu", "POCL", DeviceKind::cpu, 8}};
  const backend::DeviceInfo gpu{
      .description = {"cuda:0", "H100", "CUDA", DeviceKind::discrete_gpu, 100}};
  if (text.starts_with('=')) return void(parse_bytes(text.substr(1), "a limit"));
  for (const Choice& choice : choose({{{{gpu}}}, {{{cpu, {}, 8}}}}, text)) {
    if (std::ranges::min(choice.units) < 1) std::abort();
  }
}

/// Names that start with a vowel are grids, and the others numbers.
void read_update(std::string_view text) {
  const Update update(text, {{"lap", Stencil{{{-1, 0}, 1}, {{0, 2}, -1}}}});
  std::vector<Binding> bindings;
  for (const auto& name : update.formula().names) {
    const bool is_grid = std::string_view("aeiou").contains(name.text.front());
    bindings.push_back(is_grid ? Binding(name.text, fake_context().grid<float>({9, 9, 9}))
                               : Binding(name.text, 2));
  }
  const Scheme scheme = bind_scheme(update.formula(), bindings, Boundary::periodic);
  update_macros(scheme);
}

void read_kernel(std::string_view text) {
  jit::with_copied_structs(text);
  const jit::Source source{.text = std::string(text), .name = "k"};
  jit::translate(source, backend::Api::opencl);
  jit::check_subset(jit::Tokens(text));
  jit::translate(source, backend::Api::cuda);
}

/// The text overwrites a part of an entry, and cuts off the rest.
void read_cache_entry(std::string_view text) {
  static const testing::TemporaryFolder folder;
  const jit::DiskCache cache(folder.path());
  cache.store("key", "binary");
  const std::filesystem::path file = cache.entries().at(0).path;
  const std::size_t kept = text.empty() ? 0 : static_cast<unsigned char>(text.front()) % 64;
  const std::string damaged =
      testing::contents(file).substr(0, kept).append(text.substr(text.empty() ? 0 : 1));
  std::ofstream(file, std::ios::binary) << damaged;
  if (cache.load("key").value_or("binary") != "binary") std::abort();
}

/// The rows, the columns, each row's length, and the column of each value, a byte for each.
void read_pattern(std::string_view text) {
  const std::vector<Index> numbers(
      std::from_range, std::span(reinterpret_cast<const signed char*>(text.data()), text.size()));
  if (numbers.size() < 2) return;
  const Index rows = std::clamp<Index>(numbers[0], 0, std::ssize(numbers) - 2);
  std::vector<Index> starts = {0};
  for (const Index length : std::span(numbers).subspan(2, rows))
    starts.push_back(starts.back() + length);
  const auto columns = std::span(numbers).subspan(2 + rows);
  const SparsePattern pattern(
      {numbers[0], numbers[1]}, starts,
      columns.first(std::clamp<Index>(starts.back(), 0, std::ssize(columns))));
  SparseQr<float>(fake_context(), pattern).summary();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  constexpr std::array parsers = {read_settings, read_update, read_kernel, read_cache_entry,
                                  read_pattern};
  try {
    if (size > 0)
      parsers[static_cast<unsigned char>(data[0] - '0') % parsers.size()]({data + 1, size - 1});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): that is a right answer to bad input.
  }
  return 0;
}
