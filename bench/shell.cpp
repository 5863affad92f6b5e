#include <random>

#include "peers/opencl_queue.hpp"
#include "placement.hpp"
#include "shell/solver.hpp"
#include "timing.hpp"

namespace bench {
namespace {

using weft::backend::opencl::check;

/// The example's kernels on one in-order queue, as one would write it by hand.
class HandWritten {
 public:
  HandWritten(const weft::DeviceDescription& device, const shell::Mesh& mesh,
              const shell::Field& field)
      : queue_(queue_on(device.name)), mesh_(&mesh) {
    const cl::Context context = queue_.getInfo<CL_QUEUE_CONTEXT>();
    const cl::Program program(context, shell::kernels_for(mesh));
    check(program.build(), "clBuildProgram");
    inside_ = {program, "inside"};
    face_ = {program, "face"};
    advance_ = {program, "advance"};
    for (const std::vector<double>& block : field) {
      t_.emplace_back(queue_, block.begin(), block.end(), false);
      gain_.emplace_back(context, CL_MEM_READ_WRITE, block.size() * sizeof(double));
    }
  }

  void run(int steps) {
    const cl::NDRange cells(mesh_->cells_in_block());
    for (int step = 0; step < steps; ++step) {
      for (std::size_t b = 0; b < t_.size(); ++b)
        launch(inside_, cells, mesh_->blocks[b], t_[b], gain_[b]);
      for (const auto& [blocks, sides] : mesh_->faces) {
        launch(face_, cl::NDRange(mesh_->cells, mesh_->cells), sides[0], sides[1], t_[blocks[0]],
               t_[blocks[1]], gain_[blocks[0]], gain_[blocks[1]]);
      }
      for (std::size_t b = 0; b < t_.size(); ++b)
        launch(advance_, cells, mesh_->blocks[b], time_step(*mesh_), gain_[b], t_[b]);
    }
    check(queue_.finish(), "clFinish");
  }

  shell::Field to_host() const {
    shell::Field field(t_.size(), std::vector<double>(mesh_->cells_in_block()));
    for (std::size_t b = 0; b < t_.size(); ++b)
      check(cl::copy(queue_, t_[b], field[b].begin(), field[b].end()), "clEnqueueMapBuffer");
    return field;
  }

 private:
  void launch(cl::Kernel& kernel, const cl::NDRange& range, const auto&... arguments) {
    cl_uint index = 0;
    (kernel.setArg(index++, arguments), ...);
    check(queue_.enqueueNDRangeKernel(kernel, cl::NullRange, range), "clEnqueueNDRangeKernel");
  }

  cl::CommandQueue queue_;
  const shell::Mesh* mesh_;
  cl::Kernel inside_, face_, advance_;
  std::vector<cl::Buffer> t_, gain_;
};

}  // namespace

std::vector<Measurement> measure_shell(const Case& task, const std::deque<weft::Context>& contexts,
                                       bool with_peers) {
  const weft::DeviceDescription& device = contexts.front().device(0).description();
  const shell::Mesh mesh(8, 8, static_cast<int>(task.sizes.front()), std::random_device{}());
  shell::Field expected = initial_field(mesh);
  std::deque<shell::Solver> solvers;
  for (const weft::Context& context : contexts) solvers.emplace_back(context, mesh, expected);
  // The peer would get the whole of a device that weft has a part of.
  const auto is_whole = [&](const weft::DeviceDescription& listed) {
    return listed.selector == device.selector && listed.compute_units == device.compute_units;
  };
  std::optional<HandWritten> peer;
  if (with_peers && std::ranges::any_of(weft::available_devices(), is_whole))
    peer.emplace(device, mesh, expected);

  constexpr int rounds = 8;
  constexpr int steps = 2;
  std::vector<std::vector<double>> times(solvers.size() + 1);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < solvers.size(); ++index)
      times[index].push_back(microseconds([&] { solvers[index].run(steps).wait(); }) / steps);
    if (peer) times.back().push_back(microseconds([&] { peer->run(steps); }) / steps);
  }
  serial_steps(mesh, rounds * steps, expected);
  const auto checked_time = [&](const auto& solver, const std::vector<double>& own) {
    if (shell::difference(solver.to_host(), expected) > 1e-12)
      throw std::runtime_error(task.name + ": a result is wrong");
    return median({own.begin() + 1, own.end()});  // The first round compiles.
  };
  std::vector<Measurement> rows(solvers.size());
  for (std::size_t index = 0; index < rows.size(); ++index)
    rows[index] = {task.name, "", checked_time(solvers[index], times[index])};
  if (peer) rows.back().peers["OpenCL by hand"] = checked_time(*peer, times.back());
  return rows;
}

}  // namespace bench
