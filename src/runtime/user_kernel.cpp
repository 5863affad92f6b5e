// Users' kernels: their source is checked once, and each launch against its parameters.
#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/element_type.hpp"
#include "jit/cuda_dialect.hpp"
#include "jit/signature.hpp"
#include "jit/subset.hpp"
#include "runtime/placement.hpp"
#include "runtime/views.hpp"
#include "weft/context.hpp"

namespace weft {
namespace detail {

struct UserKernel : std::enable_shared_from_this<UserKernel> {
  struct Parameter : jit::Parameter {
    std::optional<jit::BuiltinType> builtin;
    Index alignment = 1;
    /// For other types: the size that the compiler has confirmed.
    std::atomic<Index> confirmed_bytes = 0;
  };

  std::shared_ptr<Runtime> runtime;
  jit::Source source;
  std::vector<Parameter> parameters;
  std::vector<backend::Kernel*> on_device;  ///< Null where it can't run.
  std::vector<int> devices;                 ///< Those where it can.
  bool has_double = false;

  /// A task, and what it has been checked for. A loop's launches mostly repeat that.
  struct Draft {
    struct Signature {
      ElementType type;
      Mode mode = Mode::read;
      bool is_buffer = false;

      bool operator==(const Signature&) const = default;
    };
    struct Shape {
      std::array<Index, 3> items{};
      std::array<Index, 3> group{};
      bool has_group = false;
      int device = host;

      bool operator==(const Shape&) const = default;
    };

    Task task;
    std::vector<Signature> arguments;
    Shape shape;
  };

  /// The last launch's. Reusing it also saves allocations, which a driver's threads make slow.
  Draft draft;
  std::atomic_flag draft_is_taken;
};

namespace {

using Kind = ElementType::Kind;
using Extent = std::array<Index, 3>;

/// As editors save it: perhaps with a byte order mark, or with carriage returns.
std::string normalised(std::string_view source) {
  if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
  std::string text;
  for (std::size_t at = 0; at < source.size() && source[at] != '\0'; ++at) {
    if (source.substr(at).starts_with("\r\n")) continue;
    text += source[at] == '\r' ? '\n' : source[at];
  }
  return text;
}

bool mentions_double(const jit::Tokens& tokens) {
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const auto type = jit::builtin_type(tokens[index].text);
    if (type && needs_double(type->lane)) return true;
  }
  return false;
}

void compile_everywhere(UserKernel& kernel) {
  Runtime& runtime = *kernel.runtime;
  kernel.on_device.resize(runtime.device_count());
  for (const int device : capable_devices(runtime, false)) {
    const backend::DeviceInfo& info = runtime.info(device);
    if (!kernel.source.is_portable && info.api != backend::Api::opencl) continue;
    try {
      kernel.on_device[device] = &runtime.kernels(device).get(kernel.source);
      kernel.devices.push_back(device);
    } catch (const Error&) {
      // Only the compiler knows whether the doubles are under an #if.
      if (!kernel.has_double || info.description.has_double) throw;
    }
  }
  if (!kernel.devices.empty()) return;
  capable_devices(runtime, kernel.has_double);
  fail(ErrorCode::unsupported,
       "the kernel is for OpenCL only, and no OpenCL device here can run it");
}

std::shared_ptr<UserKernel> make_kernel(std::shared_ptr<Runtime> runtime, std::string_view source,
                                        std::string_view name, KernelOptions options) {
  auto kernel = std::make_shared<UserKernel>();
  kernel->runtime = std::move(runtime);
  kernel->source = {.text = normalised(source), .name = std::string(name)};
  jit::Tokens tokens(kernel->source.text);
  const auto parameters = jit::find_kernel(tokens, name).front().parameters;
  kernel->parameters = std::vector<UserKernel::Parameter>(parameters.size());
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    static_cast<jit::Parameter&>(kernel->parameters[index]) = parameters[index];
    const auto builtin = kernel->parameters[index].builtin =
        jit::builtin_type(parameters[index].type);
    if (builtin) kernel->parameters[index].alignment = builtin->bytes();
  }
  if (!options.opencl_only) {
    jit::check_subset(tokens);
    jit::rewrite_for_cuda(tokens);  // For its refusals, which must not depend on the device.
  }
  kernel->source.guarded = !jit::sees_groups(tokens);
  kernel->source.is_portable = !options.opencl_only;
  kernel->has_double = mentions_double(tokens);
  compile_everywhere(*kernel);
  return kernel;
}

std::string describe(ElementType type) {
  switch (type.kind) {
    case Kind::integer:
      return fmt::format("a {}-bit integer", 8 * type.bytes);
    case Kind::real:
      return type.bytes == 4 ? "float" : "double";
    case Kind::complex:
      return type.bytes == 8 ? "complex<float>" : "complex<double>";
    default:
      return fmt::format("a type of {} bytes", type.bytes);
  }
}

/// A pointer may see reals or complex numbers in groups of any size, if the start is aligned.
bool fits(const jit::BuiltinType& wanted, const KernelArgument& argument) {
  const ElementType given = argument.type;
  if (given.kind == Kind::other) return given.bytes == wanted.bytes() && wanted.lanes > 1;
  const ElementType lane = is_complex(given) ? ElementType{Kind::real, given.bytes / 2} : given;
  return lane == wanted.lane && (argument.buffer != nullptr || given.bytes == wanted.bytes());
}

/// Only the compiler knows the size of a user's own type, so it is asked, once.
bool has_size(UserKernel& kernel, UserKernel::Parameter& parameter, Index bytes) {
  if (parameter.confirmed_bytes != 0) return parameter.confirmed_bytes == bytes;
  jit::Source probe = kernel.source;
  probe.preamble = fmt::format("typedef char weft_size[sizeof({}{}) == {} ? 1 : -1]; return; ",
                               parameter.is_pointer ? "*" : "", parameter.name, bytes);
  try {
    kernel.runtime->kernels(kernel.devices.front()).get(probe);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::compile_failed) throw;
    return false;
  }
  parameter.confirmed_bytes = bytes;
  return true;
}

[[noreturn]] void refuse_argument(const UserKernel& kernel, std::size_t index,
                                  std::string_view reason) {
  const UserKernel::Parameter& parameter = kernel.parameters[index];
  fail(ErrorCode::invalid_argument, "argument {} of kernel '{}', '{}{} {}', {}", index + 1,
       kernel.source.name, parameter.type, parameter.is_pointer ? "*" : "", parameter.name, reason);
}

[[gnu::noinline]] void check_argument(UserKernel& kernel, std::size_t index,
                                      const KernelArgument& argument) {
  UserKernel::Parameter& parameter = kernel.parameters[index];
  const auto refuse = [&](std::string_view reason) { refuse_argument(kernel, index, reason); };
  if (parameter.is_pointer != (argument.buffer != nullptr)) {
    refuse(parameter.is_pointer ? "needs read(), overwrite(), update() or accumulate() of a buffer"
                                : "needs a value, not a buffer");
  }
  if (parameter.is_pointer && parameter.is_const && argument.mode != Mode::read) {
    refuse("is const, so it needs read()");
  }
  if (parameter.builtin
          ? !fits(*parameter.builtin, argument)
          : parameter.type != "void" && !has_size(kernel, parameter, argument.type.bytes)) {
    refuse(fmt::format("is given {}", describe(argument.type)));
  }
}

void set_arguments(UserKernel& kernel, std::span<const KernelArgument> arguments,
                   UserKernel::Draft& draft) {
  draft.task.clear_arguments();
  draft.arguments.resize(arguments.size());
  std::size_t index = 0;
  for (const KernelArgument& argument : arguments) {
    const UserKernel::Draft::Signature given{argument.type, argument.mode,
                                             argument.buffer != nullptr};
    if (given != draft.arguments[index]) {
      check_argument(kernel, index, argument);
      draft.arguments[index] = given;
    }
    if (argument.buffer == nullptr) {
      draft.task.add_bytes(argument.value, argument.type.bytes);
    } else if ((argument.buffer->first * argument.type.bytes &
                (kernel.parameters[index].alignment - 1)) == 0) {
      draft.task.add(use_of(*kernel.runtime, argument));
    } else {
      refuse_argument(kernel, index,
                      fmt::format("is given a slice from element {}, which is not aligned for it",
                                  argument.buffer->first));
    }
    ++index;
  }
}

/// The home of its first output; failing that, of its largest input; or `host`.
int home_for(const UserKernel& kernel, const Task& task) {
  int chosen = host;
  Index largest = 0;
  for (const bool writing : {true, false}) {
    for (const Use& use : task.uses) {
      if (use.writes() != writing || use.region.hull.size() <= largest) continue;
      const int device = kernel.runtime->whereabouts(*use.storage, use.region).device;
      if (device == host || kernel.on_device[device] == nullptr) continue;
      if (writing) return device;
      chosen = device;
      largest = use.region.hull.size();
    }
  }
  return chosen;
}

/// Launches on new data take the devices in growing runs, as neighbours often come in a row.
[[gnu::noinline]] int choose_device(const UserKernel& kernel, const Task& task,
                                    Placement placement) {
  Runtime& runtime = *kernel.runtime;
  if (placement.on) return runtime.index_of(placement.on);
  for (const Use& use : task.uses) {
    if (const int lender = use.storage->lender();
        lender != host && kernel.on_device[lender] != nullptr)
      return lender;
  }
  if (const int home = home_for(kernel, task); home != host) return home;
  std::vector<int> devices = kernel.devices;
  std::erase_if(devices, [&](int device) { return runtime.lost(device); });
  const auto helpers =
      helpers_among(runtime, devices.empty() ? kernel.devices : devices, kernel.has_double);
  return runtime.take_turn(twins_of_fastest(runtime, helpers), work_of(task), true);
}

/// Powers of two, because POCL compiles again for each size. They divide the range if they must.
Extent default_group(const Extent& items, bool must_divide, Index limit, const Extent& limits) {
  Extent group{};
  Index room = power_of_two_below(std::min<Index>(limit, 256));
  for (std::size_t axis = 0; axis < 3; ++axis) {
    Index size = must_divide ? items[axis] & -items[axis] : power_of_two_above(items[axis]);
    if (axis == 0 && !must_divide && items[1] * items[2] == 1) size = room;
    group[axis] = std::min({size, room, power_of_two_below(limits[axis])});
    room /= group[axis];
  }
  return group;
}

std::string described(const Extent& extent) {
  return fmt::format("{} x {} x {}", extent[0], extent[1], extent[2]);
}

/// Gives a task its device, its kernel and its groups.
[[gnu::noinline]] void aim(const UserKernel& kernel, const Range& range, Task& task, int device) {
  const backend::DeviceInfo& info = kernel.runtime->info(device);
  backend::Launch launch{kernel.on_device[device]};
  if (launch.kernel == nullptr) {
    kernel.runtime->refuse_if_lost(device);
    fail(ErrorCode::unsupported, "kernel '{}' needs double precision or OpenCL, which {} lacks",
         kernel.source.name, info.description.name);
  }
  const Index limit = launch.kernel->max_group;
  launch.group = range.has_group ? range.group
                                 : default_group(range.items, !kernel.source.guarded, limit,
                                                 info.max_group_extents);
  Index size = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Index group = launch.group[axis];
    if (group < 1 || (range.has_group && range.items[axis] % group != 0)) {
      fail(ErrorCode::invalid_argument, "groups of {} don't divide the range {}",
           described(launch.group), described(range.items));
    }
    size *= std::min(group, limit + 1);
    if (group > info.max_group_extents[axis] || size > limit) {
      fail(ErrorCode::unsupported, "groups of {} are too large: {} takes {} work-items, within {}",
           described(launch.group), info.description.name, limit,
           described(info.max_group_extents));
    }
    launch.groups[axis] = ceil_div(range.items[axis], group);
    if (launch.groups[axis] > info.max_groups[axis]) {
      fail(ErrorCode::unsupported, "the range {} takes {} groups along axis {}; {} allows {}",
           described(range.items), launch.groups[axis], axis, info.description.name,
           info.max_groups[axis]);
    }
  }
  if (kernel.source.guarded) launch.range = range.items;
  launch.arguments = std::move(task.launch.arguments);
  launch.values = std::move(task.launch.values);
  task.launch = std::move(launch);
  task.device = device;
}

Event launch_from(UserKernel::Draft& draft, UserKernel& kernel, const Range& range,
                  std::span<const KernelArgument> arguments, const Call& call) {
  set_arguments(kernel, arguments, draft);
  const auto [x, y, z] = range.items;
  if (range.items != draft.shape.items) checked_product(checked_product(x, y), z);
  if (x == 0 || y == 0 || z == 0) return {};
  Task& task = draft.task;
  const bool has_choice = range.placement.on || kernel.devices.size() > 1;
  const int device =
      has_choice ? choose_device(kernel, task, range.placement) : kernel.devices.front();
  const UserKernel::Draft::Shape shape{range.items, range.group, range.has_group, device};
  if (shape != draft.shape) {
    aim(kernel, range, task, device);
    draft.shape = shape;
  }
  if (has_choice && kernel.runtime->may_move(range.placement)) {
    Task movable = task;
    movable.move_to = [own = kernel.shared_from_this(), range](Task& moved, int other) {
      aim(*own, range, moved, other);
    };
    return kernel.runtime->submit({&movable, 1}, call);
  }
  return kernel.runtime->submit({&task, 1}, call);
}

Event launch_checked(Runtime& runtime, const Kernel& kernel, const Range& range,
                     std::span<const KernelArgument> arguments, const Call& call) {
  UserKernel* state = kernel.state();
  if (state == nullptr || state->runtime.get() != &runtime) {
    fail(ErrorCode::invalid_argument, "the kernel was not made by this context");
  }
  if (arguments.size() != state->parameters.size()) {
    fail(ErrorCode::invalid_argument, "kernel '{}' takes {} arguments, not {}", state->source.name,
         state->parameters.size(), arguments.size());
  }
  if (state->draft_is_taken.test_and_set(std::memory_order_acquire)) {
    return launch_from(*std::make_unique<UserKernel::Draft>(), *state, range, arguments, call);
  }
  const auto give_back = [](std::atomic_flag* taken) { taken->clear(std::memory_order_release); };
  const std::unique_ptr<std::atomic_flag, decltype(give_back)> taken(&state->draft_is_taken,
                                                                     give_back);
  return launch_from(state->draft, *state, range, arguments, call);
}

}  // namespace
}  // namespace detail

Kernel Context::kernel(std::string_view source, std::string_view name, KernelOptions options,
                       SourceLocation where) const {
  return detail::as_call({"Context::kernel", where}, [&] {
    return Kernel(detail::make_kernel(runtime_, source, name, options));
  });
}

Event detail::launch(Runtime& runtime, const Kernel& kernel, const Range& range,
                     std::span<const KernelArgument> arguments) {
  const Call call{"Context::launch", range.where};
  return as_call(call, [&] { return launch_checked(runtime, kernel, range, arguments, call); });
}

}  // namespace weft
