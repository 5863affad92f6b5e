#pragma once

#include <memory>
#include <span>
#include <utility>

#include "weft/batch.hpp"
#include "weft/device.hpp"
#include "weft/event.hpp"
#include "weft/kernel.hpp"

/// What opencl.hpp, cuda.hpp and the C API share. The drivers' handles pass as `void*`.
namespace weft::detail {

enum class Api { opencl, cuda };

/// A CUDA pointer; or a cl_mem, from `offset` bytes in. Null if it has no elements.
struct NativeArray {
  void* memory = nullptr;
  Index offset = 0;
};

/// A user's function that enqueues work.
struct NativeBody {
  NativeBody() = default;
  NativeBody(const NativeBody&) = delete;
  NativeBody& operator=(const NativeBody&) = delete;
  virtual ~NativeBody() = default;

  virtual void run(void* queue, std::span<const NativeArray> arrays) = 0;
};

template <class Function>
std::unique_ptr<NativeBody> make_native_body(Function function) {
  struct Body final : NativeBody {
    explicit Body(Function&& given) : function(std::move(given)) {}
    void run(void* queue, std::span<const NativeArray> arrays) override { function(queue, arrays); }
    Function function;
  };
  return std::make_unique<Body>(std::move(function));
}

/// A queue of the user's, and what is lent in its order.
struct Lender {
  Api api = Api::opencl;
  void* queue = nullptr;
  ElementType type;
  bool is_const = false;
};

WEFT_API std::shared_ptr<Runtime> open_on_queues(std::span<void* const> queues,
                                                 SourceLocation where);
WEFT_API BufferView lend_memory(Runtime& runtime, const Lender& lender, const void* memory,
                                Index size, SourceLocation where);
/// `pointers` is on the host or the device.
WEFT_API BatchView lend_matrices(Runtime& runtime, const Lender& lender, const void* pointers,
                                 std::span<const MatrixAt> matrices, SourceLocation where);
WEFT_API BatchView lend_matrices(Runtime& runtime, const Lender& lender, const void* pointers,
                                 Index count, Shape shape, Index leading, SourceLocation where);
WEFT_API Event native_task(Api api, Device device, std::unique_ptr<NativeBody> body,
                           std::span<const KernelArgument> accesses, SourceLocation where);
WEFT_API void enqueue_wait(Api api, void* queue, const Event& work, SourceLocation where);

/// A callable that takes a `Queue`, and then a `View<Access>::of` each access.
template <class Queue, template <class> class View, class... Accesses>
class NativeFunction {
 public:
  template <std::invocable<Queue, decltype(View<Accesses>::of({}))...> Function>
  NativeFunction(Function function, SourceLocation caller = SourceLocation::current())
      : body_(erased(std::move(function), std::index_sequence_for<Accesses...>())),
        where_(caller) {}

  Event submit(Api api, Device device, const Accesses&... accesses) && {
    return native_task(api, device, std::move(body_), arguments_of(accesses...), where_);
  }

 private:
  template <class Function, std::size_t... Number>
  static auto erased(Function function, std::index_sequence<Number...>) {
    return make_native_body(
        [call = std::move(function)](void* queue,
                                     [[maybe_unused]] std::span<const NativeArray> arrays) mutable {
          call(static_cast<Queue>(queue), View<Accesses>::of(arrays[Number])...);
        });
  }

  std::unique_ptr<NativeBody> body_;
  SourceLocation where_;
};

}  // namespace weft::detail
