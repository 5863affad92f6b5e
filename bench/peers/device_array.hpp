#pragma once

#include <cuComplex.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <memory>
#include <stdexcept>

#include "support/reference.hpp"

/// What the peers on CUDA's first device share.
namespace bench {

inline void expect_zero(int status, const char* what) {
  if (status != 0) throw std::runtime_error(fmt::format("{} failed with status {}", what, status));
}

inline void finish() { expect_zero(cudaDeviceSynchronize(), "a peer's kernel"); }

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    void* memory = nullptr;
    expect_zero(cudaMalloc(&memory, size_ * sizeof(T)), "cudaMalloc");
    memory_.reset(static_cast<T*>(memory), cudaFree);
    copy(get(), values.data());
  }

  T* get() const { return memory_.get(); }
  void restore(const DeviceArray& old) const { copy(get(), old.get()); }
  void upload(const T* values) const { copy(get(), values); }
  void download(T* values) const { copy(values, get()); }
  std::vector<T> to_host() const {
    std::vector<T> values(size_);
    copy(values.data(), get());
    return values;
  }
  DeviceArray<T*> pointers(weft::Index count, weft::Index stride) const {
    std::vector<T*> all(count);
    for (weft::Index entry = 0; entry < count; ++entry) all[entry] = get() + entry * stride;
    return DeviceArray<T*>(all);
  }

 private:
  void copy(T* to, const T* from) const {
    expect_zero(cudaMemcpy(to, from, size_ * sizeof(T), cudaMemcpyDefault), "cudaMemcpy");
  }

  std::size_t size_;
  std::shared_ptr<T> memory_;
};

template <class T>
using Native = decltype(reference::for_type<T>(float{}, double{}, cuComplex{}, cuDoubleComplex{}));
template <class T>
Native<T>* one(T* pointer) {
  return reinterpret_cast<Native<T>*>(pointer);
}

}  // namespace bench
