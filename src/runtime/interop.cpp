// Users' own queues, device memory and enqueued work.
#include <bit>
#include <numeric>
#include <ranges>

#include "runtime/views.hpp"
#include "weft/context.hpp"

namespace weft::detail {
namespace {

const char* name_of(Api api) { return api == Api::cuda ? "CUDA" : "OpenCL"; }

struct BorrowedQueue {
  int device = 0;
  std::unique_ptr<backend::Queue> queue;
};

BorrowedQueue borrow_queue(Runtime& runtime, Api api, void* handle) {
  if (api == Api::opencl && handle == nullptr)
    fail(ErrorCode::invalid_argument, "the queue is null");
  std::vector<int> devices(std::from_range, std::views::iota(0, runtime.device_count()));
  std::ranges::stable_partition(
      devices, [&](int device) { return runtime.driver(device).opened_on == handle; });
  for (const int device : devices) {
    if (runtime.info(device).api != api) continue;
    if (auto queue = runtime.driver(device).borrow_queue(handle)) return {device, std::move(queue)};
  }
  if (api == Api::cuda)
    fail(ErrorCode::invalid_argument, "the stream is not on a CUDA device of the context");
  fail(ErrorCode::invalid_argument,
       "the queue belongs to another cl_context or device; make the context with "
       "weft::opencl::context_on");
}

/// Collects arrays of one lender into a loan that spans them all.
class Borrower {
 public:
  Borrower(Runtime& runtime, const Lender& lender)
      : runtime_(&runtime),
        lender_(lender),
        own_(borrow_queue(runtime, lender.api, lender.queue)) {}

  /// Checks that `handle` has room for `size` elements, and returns the byte where they start.
  Index add(const void* handle, Index size, const auto& name) {
    const Index bytes = checked_product(size, lender_.type.bytes);
    if (bytes == 0) return 0;
    if (handle == nullptr) fail(ErrorCode::invalid_argument, "{} is null", name());
    // Most pointers of an array lie in the allocation of the one before.
    auto first = std::bit_cast<Index>(handle);
    if (!last_.memory || first < last_.first || first >= last_.end) {
      const Index end = last_.end;
      last_ = runtime_->driver(own_.device).borrow(handle, name());
      spans_allocations_ = spans_allocations_ || (end != 0 && end != last_.end);
      first = last_.first;
    }
    if (bytes > last_.end - first) {
      fail(ErrorCode::shape_mismatch, "{} has room for {} elements, but {} are needed", name(),
           (last_.end - first) / lender_.type.bytes, size);
    }
    if (const Index unit = std::gcd(lender_.type.bytes, backend::alignment); first % unit != 0)
      fail(ErrorCode::invalid_argument, "{} is not a multiple of {} bytes", name(), unit);
    bytes_ = hull_of_filled(bytes_, {first, first + bytes});
    return first;
  }

  /// Reads an array of pointers that the host or the device has.
  std::vector<const void*> read(const void* array, Index count) const {
    std::vector<const void*> pointers(checked_product(count, 1));
    if (count == 0) return pointers;
    if (array == nullptr) fail(ErrorCode::invalid_argument, "the array of pointers is null");
    own_.queue->read_now(array, std::as_writable_bytes(std::span(pointers)));
    return pointers;
  }

  /// All that has been added. Its storage starts as aligned as any other, and so perhaps earlier.
  BufferView finish() && {
    const ElementType type = lender_.type;
    if (bytes_.empty()) return make_buffer(*runtime_, type, 0);
    Interval held = bytes_;
    while (held.begin % backend::alignment != 0) held.begin -= type.bytes;
    const BufferView all = make_buffer(*runtime_, type, held.size() / type.bytes);
    runtime_->lend(all.storage->storage(), own_.device, last_.memory,
                   {.is_const = lender_.is_const || last_.is_read_only,
                    .space = last_.space,
                    .bytes = held,
                    .queue = std::move(own_.queue),
                    .queue_handle = lender_.queue});
    return {all.storage, (bytes_.begin - held.begin) / type.bytes, bytes_.size() / type.bytes};
  }

  Index first_byte() const { return bytes_.begin; }
  bool spans_allocations() const { return spans_allocations_; }

 private:
  Runtime* runtime_;
  Lender lender_;
  BorrowedQueue own_;
  backend::Borrowed last_;
  Interval bytes_;
  bool spans_allocations_ = false;
};

BatchView lend_through(Runtime& runtime, const Lender& lender, const void* array,
                       std::vector<MatrixAt> matrices, SourceLocation where) {
  Borrower borrower(runtime, lender);
  const std::vector<const void*> pointers = borrower.read(array, std::ssize(matrices));
  std::vector<Index> starts(matrices.size());
  for (std::size_t entry = 0; entry < matrices.size(); ++entry) {
    starts[entry] = borrower.add(pointers[entry], end_of(matrices[entry], entry),
                                 [&] { return fmt::format("pointer {}", entry); });
  }
  for (std::size_t entry = 0; entry < matrices.size(); ++entry) {
    if (starts[entry] != 0)
      matrices[entry].offset += (starts[entry] - borrower.first_byte()) / lender.type.bytes;
  }
  // A copy can't cross from one allocation to the next, and only kernels touch a scattered view.
  const bool is_scattered = borrower.spans_allocations();
  const BufferView all = std::move(borrower).finish();
  return is_scattered ? scattered_batch(all, matrices) : as_batch(all, matrices, where);
}

class NativeRoutine final : public backend::UsersRoutine {
 public:
  explicit NativeRoutine(std::unique_ptr<NativeBody> body) : body_(std::move(body)) {}

  void call(void* queue, std::span<const NativeArray> buffers) override {
    const auto leave = [](bool* is_in) { *is_in = false; };
    const std::unique_ptr<bool, decltype(leave)> within(&(is_in_native_task = true), leave);
    body_->run(queue, buffers);
  }

 private:
  std::unique_ptr<NativeBody> body_;
};

}  // namespace

std::shared_ptr<Runtime> open_on_queues(std::span<void* const> queues, SourceLocation where) {
  return as_call({"context_on", where}, [&] {
    if (queues.empty()) fail(ErrorCode::invalid_argument, "there are no queues");
    std::vector<std::unique_ptr<backend::Device>> devices;
    for (void* queue : queues) {
      if (queue == nullptr) fail(ErrorCode::invalid_argument, "queue {} is null", devices.size());
      devices.emplace_back(backend::open_opencl_on(queue))->opened_on = queue;
    }
    return std::make_shared<Runtime>(std::move(devices));
  });
}

BufferView lend_memory(Runtime& runtime, const Lender& lender, const void* memory, Index size,
                       SourceLocation where) {
  return as_call({"lend", where}, [&] {
    Borrower borrower(runtime, lender);
    borrower.add(memory, size,
                 [&] { return lender.api == Api::cuda ? "the pointer" : "the cl_mem"; });
    return std::move(borrower).finish();
  });
}

BatchView lend_matrices(Runtime& runtime, const Lender& lender, const void* pointers,
                        std::span<const MatrixAt> matrices, SourceLocation where) {
  return as_call({"lend", where}, [&] {
    return lend_through(runtime, lender, pointers, {std::from_range, matrices}, where);
  });
}

BatchView lend_matrices(Runtime& runtime, const Lender& lender, const void* pointers, Index count,
                        Shape shape, Index leading, SourceLocation where) {
  return as_call({"lend", where}, [&] {
    return lend_through(runtime, lender, pointers,
                        std::vector<MatrixAt>(checked_product(count, 1), {shape, 0, leading}),
                        where);
  });
}

Event native_task(Api api, Device device, std::unique_ptr<NativeBody> body,
                  std::span<const KernelArgument> accesses, SourceLocation where) {
  const Call call{"task", where};
  return as_call(call, [&] {
    if (!device) fail(ErrorCode::invalid_argument, "the Device names no device");
    auto& runtime = const_cast<Runtime&>(*device.runtime());
    if (const backend::DeviceInfo& info = runtime.info(device.index()); info.api != api) {
      fail(ErrorCode::invalid_argument, "the task is for {}, but device {} ({}) is reached by {}",
           name_of(api), device.index(), info.description.name, name_of(info.api));
    }
    Task task{.device = device.index(),
              .routine = std::make_shared<NativeRoutine>(std::move(body))};
    task.launch.kernel = task.routine.get();
    for (const KernelArgument& access : accesses) task.add(use_of(runtime, access));
    TicketSet work;
    try {
      runtime.submit({&task, 1}, call, work);
    } catch (...) {
      runtime.keep_while_held(work, task.routine);
      throw;
    }
    runtime.keep_while_held(work, task.routine);
    return runtime.event_for(std::move(work));
  });
}

void enqueue_wait(Api api, void* queue, const Event& work, SourceLocation where) {
  as_call({"enqueue_wait", where}, [&] {
    const std::shared_ptr<Runtime>& runtime = work.state().runtime;
    if (!runtime) return;
    const BorrowedQueue own = borrow_queue(*runtime, api, queue);
    runtime->hand_over(work.state(), own.device, *own.queue);
  });
}

}  // namespace weft::detail
