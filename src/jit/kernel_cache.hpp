#pragma once

#include <functional>
#include <memory>
#include <shared_mutex>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jit/disk_cache.hpp"
#include "jit/translate.hpp"

namespace weft::jit {

/// One specialisation of a kernel in cl_kernels/.
struct Variant {
  struct Macro {
    const char* name;  ///< A literal.
    Index value;
  };

  void define(std::initializer_list<Macro> more) { macros.insert(macros.end(), more); }

  const char* name = "";  ///< Of the kernel, and of its file.
  std::vector<Macro> macros;
  /// The fields of the kernel's problem, if they are fixed at compile time: the macro EXACT.
  std::vector<Index> exact;
  /// More definitions, as source text.
  std::string text;
  /// The kernel's entry, if its file has none.
  std::string entry;
};

Source source_of(const Variant& variant, const backend::DeviceInfo& device);

/// The kernels that are loaded on one device, for as long as it lives. Any thread may call it.
/// A first use blocks for the disk cache or the compiler.
class KernelCache {
 public:
  using CompileObserver = std::function<void(const std::string& name, backend::Period period)>;

  KernelCache(backend::Device& device, DiskCache disk, CompileObserver on_compile)
      : device_(&device), disk_(std::move(disk)), on_compile_(std::move(on_compile)) {}

  backend::Kernel& get(const Variant& variant);
  backend::Kernel& get(const Source& source);
  /// The product of the device's library.
  backend::Kernel& product(detail::ElementType type);
  /// The kernel for batches of launches like this one, or null if its source allows none.
  backend::Kernel* batched(const backend::Launch& launch);
  Index size() {
    const std::shared_lock lock(mutex_);
    return std::ssize(kernels_);
  }

 private:
  backend::Kernel* find(const std::string& key);
  backend::Kernel& load(const std::string& key, const Source& source);

  backend::Device* device_;
  DiskCache disk_;
  std::shared_mutex mutex_;
  std::unordered_map<std::string, std::unique_ptr<backend::Kernel>> kernels_;
  std::unordered_map<const backend::Kernel*, Source> sources_;
  CompileObserver on_compile_;
};

}  // namespace weft::jit
