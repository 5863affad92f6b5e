#include "jit/kernel_cache.hpp"

#include <fmt/ranges.h>

#include <array>
#include <mutex>

#include "base/error.hpp"
#include "jit/batching.hpp"
#include "jit/files.hpp"

namespace weft::jit {
namespace {

template <class Item>
void append_bytes(std::string& key, const std::vector<Item>& items) {
  key.push_back(static_cast<char>(items.size()));
  key.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item));
}

/// Threads that want one kernel take turns, on twin devices too, so only the first compiles it.
std::mutex& turn_for(const std::string& disk_key) {
  static std::array<std::mutex, 64> turns;
  return turns[std::hash<std::string>{}(disk_key) % turns.size()];
}

}  // namespace

Source source_of(const Variant& variant, const backend::DeviceInfo& device) {
  const bool nvidia = device.mapping == backend::Mapping::nvidia;
  std::string text =
      fmt::format("#define TEAM_IS_ONE_ITEM {:d}\n#define NVIDIA_ARCH {}\n",
                  device.mapping == backend::Mapping::cpu, nvidia ? device.nvidia_arch : 0);
  for (const auto& [name, value] : variant.macros) {
    text += fmt::format("#define {} {}\n", name, value);
  }
  if (!variant.exact.empty()) {
    text += fmt::format("#define EXACT {{{}}}\n", fmt::join(variant.exact, ", "));
  }
  text += variant.text + with_includes(fmt::format("{}.cl", variant.name)) + variant.entry;
  return {.text = std::move(text), .name = variant.name};
}

backend::Kernel& KernelCache::get(const Variant& variant) {
  std::string key;
  key.reserve(512);
  key.append(variant.name).push_back('\0');
  append_bytes(key, variant.macros);
  append_bytes(key, variant.exact);
  key.append(variant.text).append(variant.entry);
  backend::Kernel* known = find(key);
  return known != nullptr ? *known : load(key, source_of(variant, device_->info));
}

backend::Kernel& KernelCache::get(const Source& source) {
  const std::string key =
      fmt::format("{} {} {}\n{}", source.name, source.guarded, source.preamble, source.text);
  backend::Kernel* known = find(key);
  return known != nullptr ? *known : load(key, source);
}

backend::Kernel& KernelCache::product(detail::ElementType type) {
  const std::string& library = device_->info.library;
  const std::string key = library + static_cast<char>(type.kind) + static_cast<char>(type.bytes);
  if (backend::Kernel* known = find(key)) return *known;
  const std::scoped_lock turn(turn_for(key));
  if (backend::Kernel* known = find(key)) return *known;
  const double start = backend::now();
  std::unique_ptr<backend::Kernel> kernel = device_->load_product(type);
  kernel->name = library + " gemm";
  on_compile_(kernel->name, {start, backend::now()});
  const std::scoped_lock lock(mutex_);
  return *kernels_.emplace(key, std::move(kernel)).first->second;
}

backend::Kernel* KernelCache::batched(const backend::Launch& launch) {
  if (launch.kernel->is_routine) return nullptr;
  std::shared_lock lock(mutex_);
  const Source& source = sources_.at(launch.kernel);
  lock.unlock();
  if (!source.is_portable) return nullptr;
  backend::Kernel& kernel = get(jit::batched(source, launch));
  return launch.group[0] * launch.group[1] * launch.group[2] <= kernel.max_group ? &kernel
                                                                                 : nullptr;
}

backend::Kernel* KernelCache::find(const std::string& key) {
  const std::shared_lock lock(mutex_);
  const auto known = kernels_.find(key);
  return known == kernels_.end() ? nullptr : known->second.get();
}

backend::Kernel& KernelCache::load(const std::string& key, const Source& source) {
  std::string text = translate(source, device_->info.api);
  if (device_->info.shares_struct_arguments) text = with_copied_structs(text);
  const std::string disk_key = device_->info.compiler + '\n' + text;
  const std::scoped_lock turn(turn_for(disk_key));
  if (backend::Kernel* known = find(key)) return *known;

  std::unique_ptr<backend::Kernel> kernel;
  if (const auto binary = disk_.load(disk_key)) {
    try {
      kernel = device_->load(*binary, entry_name(source.name));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The driver no longer takes its own binary, so the entry is stale.
    }
  }
  if (!kernel) {
    const double start = backend::now();
    const std::string binary = device_->compile(text);
    on_compile_(source.name, {start, backend::now()});
    kernel = device_->load(binary, entry_name(source.name));
    disk_.store(disk_key, binary);
  }
  kernel->name = source.name;
  const std::scoped_lock lock(mutex_);
  sources_[kernel.get()] = source;
  return *kernels_.emplace(key, std::move(kernel)).first->second;
}

}  // namespace weft::jit
