#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>
#include <utility>

#include "backend/opencl/clblast.hpp"
#include "backend/opencl/widening.hpp"
#include "base/error.hpp"

namespace weft::backend::opencl {

void check(cl_int status, const char* function) {
  if (status == CL_SUCCESS) return;
  const bool no_room = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                       status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE;
  detail::fail(no_room ? ErrorCode::out_of_memory : ErrorCode::device_failed,
               "{} returned OpenCL error {}", function, status);
}

namespace {

/// Constructs one of the bindings' objects, which report through a last parameter.
template <class Object, class... Arguments>
Object create(const char* function, Arguments&&... arguments) {
  cl_int status = CL_SUCCESS;
  Object object(std::forward<Arguments>(arguments)..., &status);
  check(status, function);
  return object;
}

struct OpenClMemory : Memory {
  explicit OpenClMemory(cl::Buffer created) : buffer(std::move(created)) {}
  cl::Buffer buffer;
  /// Unlike its handle, never used again.
  const std::uint64_t serial = ++made;

  static inline std::atomic<std::uint64_t> made = 0;
};

const cl::Buffer& buffer_of(const Memory* memory) {
  return static_cast<const OpenClMemory*>(memory)->buffer;
}

/// A buffer that stays mapped, which is how OpenCL gives out page-locked memory.
class PinnedMemory final : public OpenClMemory {
 public:
  PinnedMemory(cl::Buffer created, Index bytes, cl::CommandQueue queue)
      : OpenClMemory(std::move(created)), queue_(std::move(queue)) {
    cl_int status = CL_SUCCESS;
    host = static_cast<std::byte*>(queue_.enqueueMapBuffer(
        buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, nullptr, nullptr, &status));
    check(status, "clEnqueueMapBuffer");
  }
  ~PinnedMemory() override {
    queue_.enqueueUnmapMemObject(buffer, host);
    queue_.finish();
  }

 private:
  cl::CommandQueue queue_;
};

struct OpenClKernel final : Kernel {
  /// Passes a value, unless its `identity` shows that the parameter has it already.
  void set(cl_uint parameter, std::span<const std::byte> value,
           std::span<const std::byte> identity) {
    if (parameter >= current.size()) current.resize(parameter + 1);
    std::vector<std::byte>& known = current[parameter];
    if (known.size() == identity.size() &&
        std::memcmp(known.data(), identity.data(), known.size()) == 0)
      return;
    known.clear();
    check(kernel.setArg(parameter, value.size(), value.data()), "clSetKernelArg");
    known.assign(identity.begin(), identity.end());
  }

  void set_arguments(const Launch& launch) {
    cl_uint parameter = 0;
    extras.clear();
    for (const Argument& argument : launch.arguments) {
      if (argument.size != 0) {
        const auto value = std::span(launch.values).subspan(argument.offset, argument.size);
        set(parameter++, value, value);
        continue;
      }
      const auto* memory = static_cast<const OpenClMemory*>(argument.memory);
      const std::array buffer = {memory != nullptr ? memory->buffer() : nullptr};
      const std::array serial = {memory != nullptr ? memory->serial : 0};
      set(parameter++, std::as_bytes(std::span(buffer)), std::as_bytes(std::span(serial)));
      extras.push_back(argument.offset);
    }
    if (launch.range) extras.insert(extras.end(), launch.range->begin(), launch.range->end());
    for (std::size_t done = 0, count = extras.size(); done < count;) {
      const std::size_t length = extras_in_vector(count - done);
      extras.resize(std::max(count, done + length));
      const auto value = std::as_bytes(std::span(extras).subspan(done, length));
      set(parameter++, value, value);
      done += length;
    }
  }

  cl::Program program;
  cl::Kernel kernel;
  std::vector<std::vector<std::byte>> current;
  std::vector<cl_long> extras;
  std::shared_ptr<WideningOrder> order;  ///< Null unless the driver needs one.
  Widths widths;
};

struct OpenClMark final : Mark {
  bool finished() const override {
    cl_int state = CL_COMPLETE;
    check(event.getInfo(CL_EVENT_COMMAND_EXECUTION_STATUS, &state), "clGetEventInfo");
    check(std::min(state, CL_SUCCESS), "a queued command");
    return state == CL_COMPLETE;
  }
  void wait() const override { check(event.wait(), "clWaitForEvents"); }

  cl::Event event;
};

/// OpenCL has nothing to bake launches into: command buffers are rare, and gain nothing on POCL.
struct OpenClGraph final : Graph {
  std::vector<Node> nodes;
};

/// From a device's clock to the host's. The first timing that is read sets it for all.
using ClockOffset = std::optional<double>;

struct OpenClTiming final : Timing {
  std::optional<Period> period() const override {
    if (events.back().getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() > CL_COMPLETE)
      return std::nullopt;
    const auto at = [](const cl::Event& event, cl_profiling_info moment) {
      cl_ulong nanoseconds = 0;
      check(event.getProfilingInfo(moment, &nanoseconds), "clGetEventProfilingInfo");
      return static_cast<double>(nanoseconds) / 1e3;
    };
    if (!*offset) *offset = enqueued - at(events.front(), CL_PROFILING_COMMAND_QUEUED);
    return Period{at(events.front(), CL_PROFILING_COMMAND_START) + **offset,
                  at(events.back(), CL_PROFILING_COMMAND_END) + **offset};
  }

  ClockOffset* offset = nullptr;
  double enqueued = now();
  std::vector<cl::Event> events;  ///< Of the first command, and of the last.
};

class OpenClQueue final : public Queue {
 public:
  OpenClQueue(cl::CommandQueue queue, ClockOffset& offset, bool starts_unflushed)
      : queue_(std::move(queue)), offset_(&offset), starts_unflushed_(starts_unflushed) {}
  explicit OpenClQueue(cl::CommandQueue users) : queue_(std::move(users)), is_borrowed_(true) {}
  ~OpenClQueue() override {
    if (!is_borrowed_) queue_.finish();
  }

  void issue(const Launch& launch) override {
    enqueue(launch);
    if (!starts_unflushed_) check(queue_.flush(), "clFlush");
  }

  void issue(const Graph& graph) override {
    for (const Node& node : static_cast<const OpenClGraph&>(graph).nodes) enqueue(node.launch);
    check(queue_.flush(), "clFlush");
  }

  std::unique_ptr<Timing> time(const std::function<void()>& issue_work) override {
    timing_ = std::make_unique<OpenClTiming>();
    timing_->offset = offset_;
    issue_work();
    return std::move(timing_);
  }

  void issue(const Copy& copy) override {
    if (copy.bytes() == copy.extents[0]) {
      copy_run(copy.from, copy.to, copy.bytes());
    } else {
      copy_box(copy);
    }
  }

  std::shared_ptr<Mark> mark() override {
    auto mark = std::make_shared<OpenClMark>();
    start(queue_.enqueueMarkerWithWaitList(nullptr, &mark->event), "clEnqueueMarkerWithWaitList");
    return mark;
  }

  void wait_for(const Mark& mark) override {
    const cl::Event& passed = static_cast<const OpenClMark&>(mark).event;
    cl::Event* timed = event();
    check(clEnqueueBarrierWithWaitList(queue_(), 1, &passed(),
                                       timed != nullptr ? &(*timed)() : nullptr),
          "clEnqueueBarrierWithWaitList");
  }

 private:
  /// Where the next command's event goes, if it is wanted.
  cl::Event* event() {
    if (!timing_) return nullptr;
    timing_->events.resize(timing_->events.empty() ? 0 : 1);
    return &timing_->events.emplace_back();
  }

  /// A routine may enqueue several commands, so markers time it.
  void mark_time() {
    if (timing_)
      check(queue_.enqueueMarkerWithWaitList(nullptr, event()), "clEnqueueMarkerWithWaitList");
  }

  void call_users(UsersRoutine& routine, const Launch& launch) {
    std::vector<detail::NativeArray> buffers;
    buffers.reserve(launch.arguments.size());
    for (const auto& [memory, offset, size] : launch.arguments)
      buffers.push_back({memory != nullptr ? buffer_of(memory)() : nullptr, offset});
    mark_time();
    routine.call(queue_(), buffers);
    mark_time();
  }

  void call_routine(const Launch& launch) {
    if (auto* users = dynamic_cast<UsersRoutine*>(launch.kernel)) return call_users(*users, launch);
    const auto buffer = [&](int at) { return buffer_of(launch.arguments[at].memory)(); };
    auto& routine = *static_cast<Routine*>(launch.kernel);
    const auto call = [&] {
      mark_time();
      routine.call(queue_, launch, {buffer(0), buffer(1), buffer(2)});
      mark_time();
    };
    if (!routine.order) return call();
    // Its grids are unknown, so any call may widen.
    routine.order->enqueue(queue_, true, [&] {
      call();
      return static_cast<const OpenClMark&>(*mark()).event;
    });
  }

  void enqueue(const Launch& launch) {
    if (launch.kernel->is_routine) return call_routine(launch);
    auto& kernel = *static_cast<OpenClKernel*>(launch.kernel);
    kernel.set_arguments(launch);
    const auto& [groups, group] = std::tie(launch.groups, launch.group);
    const cl::NDRange items(groups[0] * group[0], groups[1] * group[1], groups[2] * group[2]);
    const cl::NDRange group_items(group[0], group[1], group[2]);
    const auto run = [&](cl::Event* end) {
      check(queue_.enqueueNDRangeKernel(kernel.kernel, cl::NullRange, items, group_items, nullptr,
                                        end),
            "clEnqueueNDRangeKernel");
    };
    if (!kernel.order) return run(event());
    kernel.order->enqueue(queue_, kernel.widths.widen(launch), [&] {
      cl::Event end;
      run(&end);
      if (timing_) *event() = end;
      return end;
    });
  }

  void start(cl_int status, const char* function) {
    check(status, function);
    check(queue_.flush(), "clFlush");
  }

  void copy_run(const Place& from, const Place& to, Index bytes) {
    if (from.memory->host != nullptr) {
      start(queue_.enqueueWriteBuffer(buffer_of(to.memory), CL_FALSE, to.offset, bytes,
                                      from.memory->host + from.offset, nullptr, event()),
            "clEnqueueWriteBuffer");
    } else if (to.memory->host != nullptr) {
      start(queue_.enqueueReadBuffer(buffer_of(from.memory), CL_FALSE, from.offset, bytes,
                                     to.memory->host + to.offset, nullptr, event()),
            "clEnqueueReadBuffer");
    } else {
      start(queue_.enqueueCopyBuffer(buffer_of(from.memory), buffer_of(to.memory), from.offset,
                                     to.offset, bytes, nullptr, event()),
            "clEnqueueCopyBuffer");
    }
  }

  void copy_box(const Copy& copy) {
    using Triple = cl::array<cl::size_type, 3>;
    const auto& [from, to, extents] = copy;
    const auto origin = [](const Place& place) {
      return Triple{static_cast<cl::size_type>(place.offset), 0, 0};
    };
    // 0 lets the driver work out the pitch of a single slice.
    const auto slice_pitch = [&](const Place& place) {
      return copy.extents[2] == 1 ? 0 : place.pitches[1];
    };
    Triple region{};
    std::ranges::copy(extents, region.begin());
    if (from.memory->host != nullptr) {
      start(queue_.enqueueWriteBufferRect(buffer_of(to.memory), CL_FALSE, origin(to), Triple{},
                                          region, to.pitches[0], slice_pitch(to), from.pitches[0],
                                          slice_pitch(from), from.memory->host + from.offset,
                                          nullptr, event()),
            "clEnqueueWriteBufferRect");
    } else if (to.memory->host != nullptr) {
      start(queue_.enqueueReadBufferRect(buffer_of(from.memory), CL_FALSE, origin(from), Triple{},
                                         region, from.pitches[0], slice_pitch(from), to.pitches[0],
                                         slice_pitch(to), to.memory->host + to.offset, nullptr,
                                         event()),
            "clEnqueueReadBufferRect");
    } else {
      start(queue_.enqueueCopyBufferRect(buffer_of(from.memory), buffer_of(to.memory), origin(from),
                                         origin(to), region, from.pitches[0], slice_pitch(from),
                                         to.pitches[0], slice_pitch(to), nullptr, event()),
            "clEnqueueCopyBufferRect");
    }
  }

  cl::CommandQueue queue_;
  ClockOffset* offset_ = nullptr;
  /// NVIDIA starts a launch at once, and a flush there costs a tenth of it. Marks always flush.
  bool starts_unflushed_ = false;
  bool is_borrowed_ = false;
  std::unique_ptr<OpenClTiming> timing_;
};

class OpenClDevice final : public Device {
 public:
  OpenClDevice(const cl::Device& device, DeviceInfo facts, cl::Context context)
      : Device(std::move(facts)),
        device_(device),
        context_(std::move(context)),
        mapping_queue_(new_queue(false)) {
    if ((device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
      options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    // Oclgrind lacks some of the intrinsics that its own optimiser emits.
    const bool is_oclgrind = info.description.platform == "Oclgrind";
    if (is_oclgrind) options_ += " -cl-opt-disable";
    // It and rusticl also crash on the annotations that forced inlining leaves.
    if (is_oclgrind || info.description.platform == "rusticl") options_ += " -DNO_FORCED_INLINING";
  }

  std::unique_ptr<Memory> allocate(Index bytes) override {
    // Without this flag POCL allocates at first use, and aborts if it can't.
    const bool on_host = info.description.kind == DeviceKind::cpu;
    return std::make_unique<OpenClMemory>(new_buffer(bytes, on_host ? CL_MEM_ALLOC_HOST_PTR : 0));
  }

  std::unique_ptr<Memory> allocate_pinned(Index bytes) override {
    auto memory = std::make_unique<PinnedMemory>(new_buffer(bytes, CL_MEM_ALLOC_HOST_PTR), bytes,
                                                 mapping_queue_);
    memory->pinned_for = this;
    return memory;
  }

  std::string compile(const std::string& source) override {
    const auto program = create<cl::Program>("clCreateProgramWithSource", context_, source, false);
    build(program);
    std::vector<std::vector<unsigned char>> binaries;
    check(program.getInfo(CL_PROGRAM_BINARIES, &binaries), "clGetProgramInfo");
    // A user's context may have other devices too.
    const std::vector<cl::Device> devices = program.getInfo<CL_PROGRAM_DEVICES>();
    const auto own =
        std::ranges::find(devices, device_(), [](const cl::Device& one) { return one(); });
    const auto& binary = binaries.at(devices.size() > 1 ? own - devices.begin() : 0);
    return {binary.begin(), binary.end()};
  }

  std::unique_ptr<Kernel> load(const std::string& binary, const std::string& name) override {
    auto loaded = std::make_unique<OpenClKernel>();
    loaded->program = create<cl::Program>(
        "clCreateProgramWithBinary", context_, std::vector{device_},
        cl::Program::Binaries{std::vector<unsigned char>(binary.begin(), binary.end())}, nullptr);
    build(loaded->program);
    loaded->kernel = create<cl::Kernel>("clCreateKernel", loaded->program, name.c_str());
    if (aborts_on_widening(device_)) loaded->order = WideningOrder::of(name);
    // NVIDIA reports 256 for every kernel, and refuses a launch that really is too large.
    loaded->max_group =
        info.nvidia_arch != 0
            ? info.max_group
            : static_cast<Index>(
                  loaded->kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_));
    return loaded;
  }

  std::unique_ptr<Kernel> load_product(detail::ElementType type) override {
    std::unique_ptr<Kernel> routine = load_clblast_product(type, new_queue(false));
    if (aborts_on_widening(device_))
      static_cast<Routine&>(*routine).order = WideningOrder::of(library_name());
    return routine;
  }

  std::unique_ptr<Graph> bake(std::vector<Node> nodes) override {
    auto graph = std::make_unique<OpenClGraph>();
    graph->nodes = std::move(nodes);
    return graph;
  }

  std::unique_ptr<Queue> make_queue(bool timed) override {
    return std::make_unique<OpenClQueue>(new_queue(timed), clock_offset_, info.nvidia_arch != 0);
  }

  std::unique_ptr<Queue> borrow_queue(void* handle) override {
    cl::CommandQueue users(static_cast<cl_command_queue>(handle), true);
    if (users.getInfo<CL_QUEUE_CONTEXT>()() != context_() ||
        users.getInfo<CL_QUEUE_DEVICE>()() != device_())
      return nullptr;
    return std::make_unique<OpenClQueue>(std::move(users));
  }

  Borrowed borrow(const void* handle, std::string_view name) override {
    const auto refuse = [&](const char* reason) {
      detail::fail(ErrorCode::invalid_argument, "{} {}", name, reason);
    };
    const cl::Buffer users(static_cast<cl_mem>(const_cast<void*>(handle)), true);
    if (users.getInfo<CL_MEM_CONTEXT>()() != context_())
      refuse("belongs to another cl_context than the queue");
    if (users.getInfo<CL_MEM_TYPE>() != CL_MEM_OBJECT_BUFFER) refuse("is an image, not a buffer");
    const cl_mem_flags flags = users.getInfo<CL_MEM_FLAGS>();
    if ((flags & CL_MEM_WRITE_ONLY) != 0) refuse("is CL_MEM_WRITE_ONLY");
    // Through their parent, sub-buffers that overlap are seen to.
    cl_mem parent = users.getInfo<CL_MEM_ASSOCIATED_MEMOBJECT>()();
    const cl::Buffer whole(parent != nullptr ? parent : users(), true);
    if (info.description.kind != DeviceKind::discrete_gpu &&
        std::bit_cast<std::uintptr_t>(whole.getInfo<CL_MEM_HOST_PTR>()) % alignment != 0)
      refuse("uses a host pointer that is not a multiple of 128, as a device's own would be");
    const auto first = static_cast<Index>(users.getInfo<CL_MEM_OFFSET>());
    return {std::make_shared<OpenClMemory>(whole), whole(), first,
            first + static_cast<Index>(users.getInfo<CL_MEM_SIZE>()),
            (flags & CL_MEM_READ_ONLY) != 0};
  }

 private:
  cl::CommandQueue new_queue(bool timed) const {
    const cl_command_queue_properties properties = timed ? CL_QUEUE_PROFILING_ENABLE : 0;
    return create<cl::CommandQueue>("clCreateCommandQueue", context_, device_, properties);
  }

  cl::Buffer new_buffer(Index bytes, cl_mem_flags flags) const {
    return create<cl::Buffer>("clCreateBuffer", context_, CL_MEM_READ_WRITE | flags,
                              static_cast<std::size_t>(bytes), nullptr);
  }

  void build(const cl::Program& program) const {
    const cl_int status = program.build({device_}, options_.c_str());
    if (status == CL_BUILD_PROGRAM_FAILURE) {
      detail::fail(ErrorCode::compile_failed, "the compiler of {} says:\n{}", info.description.name,
                   program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
    }
    check(status, "clBuildProgram");
  }

  cl::Device device_;
  cl::Context context_;
  cl::CommandQueue mapping_queue_;
  ClockOffset clock_offset_;
  std::string options_ = "-cl-std=CL1.2 -w";  // POCL prints its warnings.
};

}  // namespace

std::unique_ptr<Device> open(const cl::Device& device, DeviceInfo info,
                             const cl::Context& context) {
  return std::make_unique<OpenClDevice>(
      device, std::move(info),
      context() != nullptr
          ? context
          : create<cl::Context>("clCreateContext", device, nullptr, nullptr, nullptr));
}

}  // namespace weft::backend::opencl
