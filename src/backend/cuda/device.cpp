#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <span>
#include <utility>

#include "backend/backend.hpp"
#include "backend/cuda/compile.hpp"
#include "backend/cuda/cublas.hpp"
#include "base/error.hpp"

namespace weft::backend {
namespace {

void check(cudaError_t status, const char* function) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the user's own next check would find it.
  detail::fail(
      status == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::device_failed,
      "{} returned {}: {}", function, cudaGetErrorName(status), cudaGetErrorString(status));
}

/// A function of the driver. Linking libcuda would stop a program from starting where there is
/// none.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault),
        "cudaGetDriverEntryPointByVersion");
  return reinterpret_cast<Function*>(function);
}

/// Makes a device current for a scope, and gives the user's thread its own back.
class Current : Resource {
 public:
  explicit Current(int device) : device_(device) {
    static const bool is_the_only_one = [] {
      int count = 0;
      return cudaGetDeviceCount(&count) == cudaSuccess && count == 1;
    }();
    if (is_the_only_one) return;
    check(cudaGetDevice(&before_), "cudaGetDevice");
    if (before_ != device_) check(cudaSetDevice(device_), "cudaSetDevice");
  }
  ~Current() override {
    if (before_ != device_) cudaSetDevice(before_);
  }

 private:
  int device_;
  int before_ = 0;
};

/// With no pointer it stands for all of the device's memory, and offsets are addresses.
struct DeviceMemory final : Memory {
  DeviceMemory() = default;
  explicit DeviceMemory(Index bytes) { check(cudaMalloc(&pointer, bytes), "cudaMalloc"); }
  ~DeviceMemory() override {
    if (pointer != nullptr) cudaFree(pointer);
  }

  void* pointer = nullptr;
};

struct PinnedMemory final : Memory {
  explicit PinnedMemory(Index bytes) {
    void* pointer = nullptr;
    check(cudaHostAlloc(&pointer, bytes, cudaHostAllocPortable), "cudaHostAlloc");
    host = static_cast<std::byte*>(pointer);
  }
  ~PinnedMemory() override { cudaFreeHost(host); }
};

std::byte* address(const Memory* memory, Index offset) {
  if (memory == nullptr) return nullptr;
  if (memory->host != nullptr) return memory->host + offset;
  const auto start =
      std::bit_cast<std::intptr_t>(static_cast<const DeviceMemory*>(memory)->pointer);
  return std::bit_cast<std::byte*>(start + offset);
}

struct CudaKernel final : Kernel {
  explicit CudaKernel(std::string binary) : cubin(std::move(binary)) {
    check(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
          "cudaLibraryLoadData");
  }
  ~CudaKernel() override { cudaLibraryUnload(library); }

  std::string cubin;
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
};

struct CudaMark final : Mark {
  /// With its device current.
  CudaMark(int ordinal, cudaStream_t stream, unsigned flags) : device(ordinal) {
    check(cudaEventCreateWithFlags(&event, flags), "cudaEventCreateWithFlags");
    const cudaError_t status = cudaEventRecord(event, stream);
    if (status != cudaSuccess) cudaEventDestroy(event);
    check(status, "cudaEventRecord");
  }
  ~CudaMark() override { cudaEventDestroy(event); }

  bool finished() const override {
    const Current current(device);
    const cudaError_t status = cudaEventQuery(event);
    if (status == cudaErrorNotReady) return false;
    check(status, "cudaEventQuery");
    return true;
  }
  void wait() const override {
    const Current current(device);
    check(cudaEventSynchronize(event), "cudaEventSynchronize");
  }

  int device;
  cudaEvent_t event = nullptr;
};

dim3 as_dim3(const std::array<Index, 3>& extents) {
  return {static_cast<unsigned>(extents[0]), static_cast<unsigned>(extents[1]),
          static_cast<unsigned>(extents[2])};
}

/// A launch's arguments as CUDA takes them: the address of each.
class Parameters {
 public:
  void** of(const Launch& launch) {
    const std::size_t count = launch.arguments.size();
    if (pointers_.size() <= count) {
      pointers_.resize(count + 1);
      addresses_.resize(count + 1);
    }
    for (std::size_t index = 0; index < count; ++index) {
      const Argument& argument = launch.arguments[index];
      pointers_[index] = address(argument.memory, argument.offset);
      addresses_[index] = &pointers_[index];
      if (argument.size != 0) {
        addresses_[index] = const_cast<std::byte*>(&launch.values[argument.offset]);
      }
    }
    if (launch.range) addresses_[count] = const_cast<Index*>(launch.range->data());
    return addresses_.data();
  }

 private:
  std::vector<void*> pointers_;
  std::vector<void*> addresses_;
};

cudaKernel_t kernel_of(const Launch& launch) {
  return static_cast<CudaKernel*>(launch.kernel)->kernel;
}

/// Nodes from `first` up to `end`, none of them a library's routine.
struct KernelGraph final : Resource {
  KernelGraph(const std::vector<Node>& nodes, std::size_t first, std::size_t end) {
    cudaGraph_t graph = nullptr;
    check(cudaGraphCreate(&graph, 0), "cudaGraphCreate");
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> owner(graph, cudaGraphDestroy);
    Parameters parameters;
    std::vector<cudaGraphNode_t> added;
    for (const auto& [launch, after] : std::span(nodes).subspan(first, end - first)) {
      std::vector<cudaGraphNode_t> earlier;
      for (const std::size_t node : after) {
        if (node >= first) earlier.push_back(added[node - first]);
      }
      const cudaKernelNodeParams node{kernel_of(launch),     as_dim3(launch.groups),
                                      as_dim3(launch.group), 0,
                                      parameters.of(launch), nullptr};
      check(cudaGraphAddKernelNode(&added.emplace_back(), graph, earlier.data(), earlier.size(),
                                   &node),
            "cudaGraphAddKernelNode");
    }
    check(cudaGraphInstantiate(&executable, graph), "cudaGraphInstantiate");
  }
  ~KernelGraph() override { cudaGraphExecDestroy(executable); }

  cudaGraphExec_t executable = nullptr;
};

/// A library's routines are called between graphs of the kernels around them.
struct CudaGraph final : Graph {
  explicit CudaGraph(const std::vector<Node>& nodes) {
    for (std::size_t first = 0, end = 0; first < nodes.size(); first = end) {
      while (end < nodes.size() && !nodes[end].launch.kernel->is_routine) ++end;
      Part& part = parts.emplace_back();
      if (end > first) part.kernels = std::make_unique<KernelGraph>(nodes, first, end);
      if (end < nodes.size()) part.routine = nodes[end++].launch;
    }
  }

  struct Part {
    std::unique_ptr<KernelGraph> kernels;
    std::optional<Launch> routine;
  };
  std::vector<Part> parts;
};

/// An event whose time on the host is known. CUDA gives only the float between two events.
struct Epoch {
  Epoch(int device, cudaStream_t idle) : mark(device, idle, cudaEventDefault) {
    mark.wait();
    time = now();
  }

  CudaMark mark;
  double time = 0;
};

struct CudaTiming final : Timing {
  std::optional<Period> period() const override {
    if (!end->finished()) return std::nullopt;
    const auto at = [&](const CudaMark& mark) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, epoch->mark.event, mark.event),
            "cudaEventElapsedTime");
      return epoch->time + 1e3 * milliseconds;
    };
    return Period{at(*start), at(*end)};
  }

  std::shared_ptr<const Epoch> epoch;
  std::optional<CudaMark> start;
  std::optional<CudaMark> end;
};

struct Stream final : Resource {
  explicit Stream(int device) {
    const Current current(device);
    check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  }
  ~Stream() override { cudaStreamDestroy(handle); }

  cudaStream_t handle = nullptr;
};

/// Renews a device's epoch before a float's precision runs out.
class Clock {
 public:
  explicit Clock(int device) : device_(device), idle_(device) {}

  const std::shared_ptr<const Epoch>& epoch() {
    constexpr double lifetime = 4e6;
    if (!epoch_ || now() - epoch_->time > lifetime)
      epoch_ = std::make_shared<Epoch>(device_, idle_.handle);
    return epoch_;
  }

 private:
  int device_;
  Stream idle_;
  std::shared_ptr<const Epoch> epoch_;
};

class CudaQueue final : public Queue {
 public:
  CudaQueue(int device, Clock* clock)
      : device_(device), owner_(device), stream_(owner_->handle), clock_(clock) {}
  CudaQueue(int device, cudaStream_t users) : device_(device), stream_(users) {}

  /// The driver takes the context from the stream, which is quicker than the runtime's launch.
  void issue(const Launch& launch) override {
    if (launch.kernel->is_routine) return call_routine(launch);
    const dim3 groups = as_dim3(launch.groups);
    const dim3 group = as_dim3(launch.group);
    const CUresult status = launch_kernel_(reinterpret_cast<CUfunction>(kernel_of(launch)),
                                           groups.x, groups.y, groups.z, group.x, group.y, group.z,
                                           0, stream_, parameters_.of(launch), nullptr);
    check(static_cast<cudaError_t>(status), "cuLaunchKernel");  // The two number errors alike.
  }

  void issue(const Graph& graph) override {
    const Current current(device_);
    for (const auto& [kernels, routine] : static_cast<const CudaGraph&>(graph).parts) {
      if (kernels) check(cudaGraphLaunch(kernels->executable, stream_), "cudaGraphLaunch");
      if (routine) call_routine(*routine);
    }
  }

  std::unique_ptr<Timing> time(const std::function<void()>& issue_work) override {
    const Current current(device_);
    auto timing = std::make_unique<CudaTiming>();
    timing->epoch = clock_->epoch();
    timing->start.emplace(device_, stream_, cudaEventDefault);
    issue_work();
    timing->end.emplace(device_, stream_, cudaEventDefault);
    return timing;
  }

  void issue(const Copy& copy) override {
    const Current current(device_);
    const auto [width, rows, slices] = copy.extents;
    if (copy.bytes() == width) {
      check(cudaMemcpyAsync(address(copy.to.memory, copy.to.offset),
                            address(copy.from.memory, copy.from.offset), width, cudaMemcpyDefault,
                            stream_),
            "cudaMemcpyAsync");
      return;
    }
    const auto pitched = [&](const Place& place) {
      const Index height =
          copy.extents[2] == 1 ? copy.extents[1] : place.pitches[1] / place.pitches[0];
      const auto pitch = static_cast<std::size_t>(place.pitches[0]);
      return cudaPitchedPtr{address(place.memory, place.offset), pitch, pitch,
                            static_cast<std::size_t>(height)};
    };
    cudaMemcpy3DParms box{};
    box.srcPtr = pitched(copy.from);
    box.dstPtr = pitched(copy.to);
    box.extent = {static_cast<std::size_t>(width), static_cast<std::size_t>(rows),
                  static_cast<std::size_t>(slices)};
    box.kind = cudaMemcpyDefault;
    check(cudaMemcpy3DAsync(&box, stream_), "cudaMemcpy3DAsync");
  }

  std::shared_ptr<Mark> mark() override {
    const Current current(device_);
    refuse_capture();
    return std::make_shared<CudaMark>(device_, stream_, cudaEventDisableTiming);
  }

  void wait_for(const Mark& mark) override {
    const Current current(device_);
    refuse_capture();
    check(cudaStreamWaitEvent(stream_, static_cast<const CudaMark&>(mark).event),
          "cudaStreamWaitEvent");
  }

  void read_now(const void* from, std::span<std::byte> to) override {
    const Current current(device_);
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, from), "cudaPointerGetAttributes");
    if (attributes.type == cudaMemoryTypeUnregistered) {
      std::memcpy(to.data(), from, to.size());
      return;
    }
    check(cudaMemcpyAsync(to.data(), from, to.size(), cudaMemcpyDefault, stream_),
          "cudaMemcpyAsync of the array of pointers");
    check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
  }

 private:
  /// An event would draw weft's own streams into the user's graph.
  void refuse_capture() const {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    if (!owner_) check(cudaStreamIsCapturing(stream_, &status), "cudaStreamIsCapturing");
    if (status != cudaStreamCaptureStatusNone)
      detail::fail(ErrorCode::unsupported,
                   "the stream is being captured; use Context::record instead");
  }

  void call_users(UsersRoutine& routine, const Launch& launch) {
    std::vector<detail::NativeArray> buffers;
    buffers.reserve(launch.arguments.size());
    for (const Argument& argument : launch.arguments)
      buffers.push_back({address(argument.memory, argument.offset)});
    routine.call(stream_, buffers);
  }

  void call_routine(const Launch& launch) {
    const Current current(device_);
    if (auto* users = dynamic_cast<UsersRoutine*>(launch.kernel)) return call_users(*users, launch);
    const auto buffer = [&](int at) {
      return address(launch.arguments[at].memory, launch.arguments[at].offset);
    };
    static_cast<cuda::Routine*>(launch.kernel)
        ->call(stream_, launch, {buffer(0), buffer(1), buffer(2)});
  }

  int device_;
  std::optional<Stream> owner_;
  cudaStream_t stream_;
  Clock* clock_ = nullptr;
  Parameters parameters_;
  decltype(&cuLaunchKernel) launch_kernel_ =
      driver_function<decltype(cuLaunchKernel)>("cuLaunchKernel");
};

class CudaDevice final : public Device {
 public:
  CudaDevice(int ordinal, DeviceInfo facts) : Device(std::move(facts)), ordinal_(ordinal) {}

  std::unique_ptr<Memory> allocate(Index bytes) override {
    const Current current(ordinal_);
    return std::make_unique<DeviceMemory>(bytes);
  }

  std::unique_ptr<Memory> allocate_pinned(Index bytes) override {
    const Current current(ordinal_);
    auto memory = std::make_unique<PinnedMemory>(bytes);
    memory->pinned_for = this;
    return memory;
  }

  std::string compile(const std::string& source) override {
    return cuda::compile(source, info.nvidia_arch);
  }

  std::unique_ptr<Kernel> load(const std::string& binary, const std::string& name) override {
    const Current current(ordinal_);
    auto loaded = std::make_unique<CudaKernel>(binary);
    check(cudaLibraryGetKernel(&loaded->kernel, loaded->library, name.c_str()),
          "cudaLibraryGetKernel");
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, loaded->kernel), "cudaFuncGetAttributes");
    loaded->max_group = attributes.maxThreadsPerBlock;
    return loaded;
  }

  std::unique_ptr<Kernel> load_product(detail::ElementType type) override {
    const Current current(ordinal_);
    return cuda::load_cublas_product(type);
  }

  std::unique_ptr<Graph> bake(std::vector<Node> nodes) override {
    const Current current(ordinal_);
    return std::make_unique<CudaGraph>(nodes);
  }

  std::unique_ptr<Queue> make_queue(bool timed) override {
    if (timed && !clock_) clock_.emplace(ordinal_);
    return std::make_unique<CudaQueue>(ordinal_, timed ? &*clock_ : nullptr);
  }

  bool reaches(const Device& other) override {
    const auto* peer = dynamic_cast<const CudaDevice*>(&other);
    if (peer == nullptr) return false;
    const auto [known, is_new] = peers_.try_emplace(peer->ordinal_, peer->ordinal_ == ordinal_);
    if (is_new && !known->second) {
      const Current current(ordinal_);
      const cudaError_t status = cudaDeviceEnablePeerAccess(peer->ordinal_, 0);
      cudaGetLastError();
      known->second = status == cudaSuccess || status == cudaErrorPeerAccessAlreadyEnabled;
    }
    return known->second;
  }

  bool has_pinned(std::span<const std::byte> array) const override {
    const Current current(ordinal_);
    return std::ranges::all_of(std::array{&array.front(), &array.back()}, [](const std::byte* end) {
      cudaPointerAttributes attributes{};
      check(cudaPointerGetAttributes(&attributes, end), "cudaPointerGetAttributes");
      return attributes.type == cudaMemoryTypeHost;
    });
  }

  std::unique_ptr<Queue> borrow_queue(void* handle) override {
    auto* const users = static_cast<cudaStream_t>(handle);
    int device = 0;
    check(cudaStreamGetDevice(users, &device), "cudaStreamGetDevice");
    return device == ordinal_ ? std::make_unique<CudaQueue>(ordinal_, users) : nullptr;
  }

  Borrowed borrow(const void* handle, std::string_view name) override {
    static auto* const get_attributes =
        driver_function<decltype(cuPointerGetAttributes)>("cuPointerGetAttributes");
    std::array asked = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                        CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0;
    int device = 0;
    CUdeviceptr start = 0;
    std::size_t size = 0;
    unsigned is_managed = 0;
    std::array<void*, 5> answers = {&type, &device, &start, &size, &is_managed};
    const auto first = std::bit_cast<CUdeviceptr>(handle);
    check(
        static_cast<cudaError_t>(get_attributes(asked.size(), asked.data(), answers.data(), first)),
        "cuPointerGetAttributes");
    if (type != CU_MEMORYTYPE_DEVICE)
      detail::fail(ErrorCode::invalid_argument, "{} does not point to a CUDA device's memory",
                   name);
    if (device != ordinal_ && is_managed == 0) {
      detail::fail(ErrorCode::invalid_argument, "{} is on cuda:{}, but the stream is on cuda:{}",
                   name, device, ordinal_);
    }
    return {all_memory_, nullptr, static_cast<Index>(first), static_cast<Index>(start + size)};
  }

 private:
  int ordinal_;
  std::shared_ptr<Memory> all_memory_ = std::make_shared<DeviceMemory>();
  std::map<int, bool> peers_;
  std::optional<Clock> clock_;
};

DeviceInfo describe(int ordinal) {
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, ordinal), "cudaGetDeviceProperties");
  DeviceInfo info;
  info.description = {
      .selector = fmt::format("cuda:{}", ordinal),
      .name = card.name,
      .platform = "CUDA",
      .kind = card.integrated != 0 ? DeviceKind::integrated_gpu : DeviceKind::discrete_gpu,
      .compute_units = card.multiProcessorCount,
      .memory_bytes = static_cast<Index>(card.totalGlobalMem),
      .has_double = true,
  };
  info.api = Api::cuda;
  info.library = "cuBLAS";
  info.mapping = Mapping::nvidia;
  info.card =
      fmt::format("{:02x}", fmt::join(std::bit_cast<std::array<unsigned char, 16>>(card.uuid), ""));
  info.nvidia_arch = 10 * card.major + card.minor;
  info.compiler = cuda::compiler_identity(info.nvidia_arch);
  info.max_allocation = info.description.memory_bytes;
  info.local_bytes = static_cast<Index>(card.sharedMemPerBlock);
  if (info.nvidia_arch == 90)
    info.extended_local_bytes = static_cast<Index>(card.sharedMemPerBlockOptin);
  info.cache_bytes = card.l2CacheSize;
  int kilohertz = 0;
  check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, ordinal),
        "cudaDeviceGetAttribute");
  info.clock_megahertz = kilohertz / 1000;
  info.max_group = card.maxThreadsPerBlock;
  std::ranges::copy(card.maxThreadsDim, info.max_group_extents.begin());
  std::ranges::copy(card.maxGridSize, info.max_groups.begin());
  info.needs_pinning = true;
  return info;
}

}  // namespace

Discovery discover_cuda() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaGetLastError();
    return {{},
            fmt::format("CUDA finds no device ({}). It needs an NVIDIA GPU: install a driver for "
                        "CUDA {} or later.",
                        cudaGetErrorString(status), CUDART_VERSION / 1000)};
  }
  Discovery found;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    const DeviceInfo info = describe(ordinal);
    if (info.nvidia_arch < 70 || !cuda::supports(info.nvidia_arch)) continue;
    found.offers.push_back({info, [ordinal, info](const std::vector<int>&) {
                              std::vector<std::unique_ptr<Device>> opened;
                              opened.push_back(std::make_unique<CudaDevice>(ordinal, info));
                              return opened;
                            }});
  }
  if (found.offers.empty()) {
    found.why_none =
        "This CUDA toolkit can't compile for the cards here. Install one that can, or reach them "
        "as opencl:gpu.";
  }
  return found;
}

}  // namespace weft::backend
