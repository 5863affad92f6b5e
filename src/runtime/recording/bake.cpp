// How a segment enters the graph: its launches are bound to replicas once, and then issued as one.
#include <algorithm>
#include <cstring>

#include "jit/batching.hpp"
#include "runtime/recording/segment.hpp"

namespace weft::detail {
namespace {

/// Collects a segment's launches into the nodes of a graph, and the table that batched ones read.
class Nodes {
 public:
  explicit Nodes(const backend::DeviceInfo& device) : deepest_(device.max_groups[2]) {}

  /// `launch` is the group's next step, with its arguments bound.
  void add(const Segment::Group& group, bool starts_group, backend::Launch& launch) {
    if (starts_group && group.batched != nullptr) layout_.emplace(launch);
    if (starts_group || !has_room_for(launch)) open(group, starts_group, launch);
    if (group.batched != nullptr) add_row(launch);
  }

  std::span<const std::byte> table() const { return table_; }

  /// `table` is where the table has been put.
  std::vector<backend::Node> finish(backend::Memory* table) {
    for (const std::size_t node : batches_) nodes_[node].launch.arguments.back().memory = table;
    return std::move(nodes_);
  }

 private:
  /// A group that needs several nodes has them in a chain.
  void open(const Segment::Group& group, bool starts_group, const backend::Launch& launch) {
    std::vector<std::size_t> after;
    if (starts_group) {
      for (const std::size_t earlier : group.after) after.push_back(last_nodes_[earlier]);
      last_nodes_.push_back(nodes_.size());
    } else {
      after.push_back(std::exchange(last_nodes_.back(), nodes_.size()));
    }
    if (group.batched == nullptr) return nodes_.push_back({launch, std::move(after)});

    backend::Launch batch{group.batched, {launch.groups[0], launch.groups[1], 0}, launch.group};
    table_.resize(round_up(std::ssize(table_), 128));
    batch.arguments.resize(jit::batch_allocations);
    batch.arguments.push_back({nullptr, std::ssize(table_)});
    batches_.push_back(nodes_.size());
    nodes_.push_back({std::move(batch), std::move(after)});
    allocations_ = 0;
  }

  /// Its number in the open batch, or the next free number.
  int number_of(const backend::Memory* memory) const {
    const auto& known = nodes_.back().launch.arguments;
    int number = 0;
    while (number < allocations_ && known[number].memory != memory) ++number;
    return number;
  }

  bool has_room_for(const backend::Launch& launch) const {
    const auto is_new = [&](const backend::Argument& argument) {
      return argument.memory != nullptr && number_of(argument.memory) == allocations_;
    };
    return nodes_.back().launch.groups[2] + launch.groups[2] <= deepest_ &&
           allocations_ + std::ranges::count_if(launch.arguments, is_new) <= jit::batch_allocations;
  }

  Index pointer_to(const backend::Argument& buffer) {
    if (buffer.memory == nullptr) return jit::table_pointer(jit::batch_allocations, 0);
    const int number = number_of(buffer.memory);
    if (number == allocations_)
      nodes_.back().launch.arguments[allocations_++].memory = buffer.memory;
    return jit::table_pointer(number, buffer.offset);
  }

  void add_row(const backend::Launch& launch) {
    const jit::RowLayout& layout = layout_.value();
    table_.resize(table_.size() + layout.bytes);
    std::byte* row = &table_[table_.size() - layout.bytes];
    auto offset = layout.offsets.begin();
    for (const backend::Argument& argument : launch.arguments) {
      if (argument.size != 0) {
        std::memcpy(row + *offset++, &launch.values[argument.offset], argument.size);
      } else {
        const Index pointer = pointer_to(argument);
        std::memcpy(row + *offset++, &pointer, sizeof pointer);
      }
    }
    if (launch.range) std::memcpy(row + *offset, launch.range->data(), sizeof *launch.range);
    nodes_.back().launch.groups[2] += launch.groups[2];
  }

  Index deepest_;
  std::vector<backend::Node> nodes_;
  std::vector<std::size_t> last_nodes_;  ///< Of each group.
  std::vector<std::size_t> batches_;
  std::vector<std::byte> table_;
  std::optional<jit::RowLayout> layout_;
  int allocations_ = 0;
};

/// The suspects of what each of the task's uses writes, from those of what it reads (or none) and
/// each checked step's own. Empty if there are none at all.
std::vector<SuspectsPtr> suspects_of_outputs(const Segment& segment,
                                             std::span<const SuspectsPtr> inputs,
                                             std::span<const SuspectsPtr> slots) {
  std::vector<SuspectsPtr> of_uses;
  if (inputs.empty() && slots.empty()) return of_uses;
  std::vector<SuspectsPtr> of_steps;
  std::vector<SuspectsPtr> parts;
  const auto add = [&](const SuspectsPtr& part) {
    if (part && std::ranges::count(parts, part) == 0) parts.push_back(part);
  };
  auto slot = slots.begin();
  for (const Segment::Step& step : segment.steps) {
    parts.clear();
    for (const std::size_t producer : step.producers) add(of_steps[producer]);
    for (const std::size_t input : step.inputs) add(inputs.empty() ? nullptr : inputs[input]);
    if (step.task->check) add(*slot++);
    of_steps.push_back(Checks::merged(parts));
  }
  for (const std::size_t writer : segment.last_writer) of_uses.push_back(of_steps[writer]);
  return of_uses;
}

}  // namespace

/// Again whenever the segment's data is no longer in the replicas that it was baked for.
void Runtime::bake(const Segment& segment, int device, const Call& call) {
  Segment::Baking& baking = *segment.baking;
  if (!segment.checked.empty() && (!baking.flags || baking.flags->cleared.failed())) {
    baking.flags = checks_.new_page(device, call);
    baking.graph = nullptr;
  }
  if (baking.graph && !baking.table.upload.failed() &&
      std::ranges::equal(replicas_, baking.replicas, {}, &Replica::id)) {
    return;
  }
  baking.graph = nullptr;
  Nodes nodes(info(device));
  backend::Launch launch;
  std::size_t flag = 0;
  for (const Segment::Group& group : segment.groups) {
    for (std::size_t step = group.first; step < group.end; ++step) {
      const Task& task = *segment.steps[step].task;
      launch = task.launch;
      bind(task, launch, [&](std::size_t number) {
        return memories_.find(*task.uses[number].storage, device, task.uses[number].range);
      });
      if (task.check) launch.arguments.push_back(baking.flags->address(flag++));
      nodes.add(group, step == group.first, launch);
    }
  }
  if (!nodes.table().empty()) baking.table = memories_.constant(device, nodes.table(), call);
  std::vector<backend::Node> finished = nodes.finish(baking.table.lease.block.memory.get());
  baking.launches = std::ssize(finished);
  baking.graph = devices_[device]->bake(std::move(finished));
  baking.replicas.resize(replicas_.size());
  std::ranges::transform(replicas_, baking.replicas.begin(), &Replica::id);
}

Ticket Runtime::commit_segment(const Task& task, const Call& call, Lock& lock) {
  const Segment& segment = *task.segment;
  Segment::Baking& baking = *segment.baking;
  std::vector<SuspectsPtr> inputs;
  const bool is_resident = prepare(task, inputs, call, lock);
  if (!inputs.empty()) {
    inputs.clear();
    for (const Use& use : task.uses) inputs.push_back(Checks::merged(survey_inputs({&use, 1})));
  }
  const FlagPage* page = page_for(task, segment.checked.size(), call, lock);
  bake(segment, task.device, call);

  Baked work{baking.graph, baking.launches};
  dependencies_.inputs.add(baking.table.upload);
  if (page != nullptr) {
    work.last = segment.collector;
    work.last->arguments.push_back(baking.flags->address(0));
    work.last->arguments.push_back(page->address(page->slots.size()));
    dependencies_.inputs.add(baking.flags->cleared);
    dependencies_.order.add(baking.flags->flags.block.users);
  }
  Operation operation{task.device, std::move(work), call, task.is_awaited};
  Ticket ticket = submit_in_parts(task, operation);
  counters_.launches += std::ssize(segment.steps);
  baking.table.lease.block.users.add(ticket);

  std::vector<SuspectsPtr> slots;
  for (const std::size_t step : segment.checked) {
    const Task& checked = *segment.steps[step].task;
    slots.push_back(
        checks_.fill_slot(task.device, {checked.check->state(), checked.first_entry, ticket}));
  }
  if (page != nullptr) {
    baking.flags->flags.block.users.clear();
    baking.flags->flags.block.users.add(ticket);
  }
  record(task, is_resident, ticket, suspects_of_outputs(segment, inputs, slots));
  return ticket;
}

}  // namespace weft::detail
