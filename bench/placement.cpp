#include "placement.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <numeric>
#include <random>

#include "shell/mesh.hpp"
#include "timing.hpp"

namespace bench {
namespace {

using Words = std::vector<std::uint32_t>;

constexpr int usual_blocks = 3072;

BlockMesh box_of(const std::array<int, 3>& extents, std::uint64_t seed) {
  BlockMesh mesh{extents[0] * extents[1] * extents[2]};
  std::vector<int> names(mesh.blocks);
  std::ranges::iota(names, 0);
  std::mt19937_64 random(seed);
  std::ranges::shuffle(names, random);
  for (int block = 0; block < mesh.blocks; ++block) {
    int stride = 1;
    for (const int extent : extents) {
      if (block / stride % extent + 1 < extent)
        mesh.faces.push_back({names[block], names[block + stride]});
      stride *= extent;
    }
  }
  std::ranges::shuffle(mesh.faces, random);
  return mesh;
}

/// The faces that the best hand placement cuts, or 0 where that is not known.
int fewest_cut_faces(const Case& task, std::size_t devices) {
  if (task.type == "line") return static_cast<int>(devices) - 1;
  const std::map<std::size_t, std::array<int, 2>> cuts = {
      {2, {192, 256}}, {4, {384, 512}}, {8, {640, 768}}};
  return task.count == usual_blocks && cuts.contains(devices)
             ? cuts.at(devices)[task.type == "box" ? 0 : 1]
             : 0;
}

void serial_step(const BlockMesh& mesh, std::vector<Words>& u) {
  const std::vector<Words> old = u;
  for (Index i = 0; i < BlockMesh::words_in_block; ++i) {
    for (Words& block : u) block[i] *= 4;
    for (const auto [l, r] : mesh.faces) {
      u[l][i] += old[l][i] ^ old[r][i];
      u[r][i] += 5 * old[l][i];
    }
  }
}

/// How far the busiest device is above the mean, counting a face half on each side.
double excess_load(const BlockMesh& mesh, std::span<const weft::Buffer<std::uint32_t>> u,
                   std::size_t devices) {
  std::vector<double> loads(devices);
  for (const auto& block : u) loads[block.home().index()] += 2;
  for (const auto& face : mesh.faces) {
    for (const int block : face) loads[u[block].home().index()] += 0.5;
  }
  return std::ranges::max(loads) * static_cast<double>(devices) /
             std::accumulate(loads.begin(), loads.end(), 0.0) -
         1;
}

#ifdef HAVE_STARPU
/// A scheduler that takes over two minutes is left out.
void add_starpu(const Case& task, std::size_t devices, Measurement& row) {
  std::string pocl_devices;
  for (std::size_t device = 0; device < devices; ++device) pocl_devices += "pthread ";
  for (const char* scheduler : {"lws", "dmda", "dmdar"}) {
    const std::string command = fmt::format(
        "STARPU_SCHED={} POCL_DEVICES='{}' timeout 120 /proc/{}/exe --starpu-devices {} '{}'",
        scheduler, pocl_devices, getpid(), devices, task.name);
    const std::unique_ptr<FILE, int (*)(FILE*)> child(popen(command.c_str(), "r"), pclose);
    std::array<char, 64> line{};
    if (child && std::fgets(line.data(), line.size(), child.get()) != nullptr)
      row.peers[fmt::format("StarPU {}", scheduler)] = std::stod(line.data());
  }
}
#endif

}  // namespace

/// More blocks make a line longer, a box higher and a shell thicker.
BlockMesh mesh_of(const Case& task) {
  const auto count = static_cast<int>(task.count);
  if (task.type == "line") return box_of({count, 1, 1}, task.seed);
  if (task.type == "box") return box_of({16, 16, std::max(count / 256, 1)}, task.seed);
  const shell::Mesh patches(8, std::max(count / 384, 1), 2, task.seed);
  BlockMesh mesh{static_cast<int>(patches.blocks.size())};
  for (const shell::Face& face : patches.faces) mesh.faces.push_back(face.blocks);
  return mesh;
}

Measurement measure_placement(const Case& task, const weft::Context& context,
                              [[maybe_unused]] bool with_peers) {
  const BlockMesh mesh = mesh_of(task);
  std::mt19937 random(std::random_device{}());
  std::vector<Words> expected(mesh.blocks, Words(BlockMesh::words_in_block));
  std::vector<weft::Buffer<std::uint32_t>> u;
  std::vector<weft::Buffer<std::uint32_t>> du;
  const auto make_blocks = [&] {
    u.clear();
    du.clear();
    for (Words& block : expected) {
      std::ranges::generate(block, std::ref(random));
      u.push_back(context.buffer<std::uint32_t>(block));
      du.push_back(context.buffer<std::uint32_t>(BlockMesh::words_in_block));
    }
  };
  const weft::Kernel start = context.kernel(mesh_kernels, "start");
  const weft::Kernel face = context.kernel(mesh_kernels, "face");
  const weft::Kernel finish = context.kernel(mesh_kernels, "finish");
  const weft::Range words(BlockMesh::words_in_block);
  const auto calls = [&] {
    for (int b = 0; b < mesh.blocks; ++b)
      context.launch(start, words, read(u[b]), overwrite(du[b]));
    for (const auto [l, r] : mesh.faces)
      context.launch(face, words, read(u[l]), read(u[r]), accumulate(du[l]), accumulate(du[r]));
    for (int b = 0; b < mesh.blocks; ++b) context.launch(finish, words, read(du[b]), update(u[b]));
  };
  weft::Recording step;
  double placing = 0;
  for (int round = 0; round < 2; ++round) {  // The first compiles.
    step = {};
    make_blocks();
    context.wait();
    placing = microseconds([&] { step = context.record(calls); });
  }

  constexpr int steps = 4;
  step.run().wait();
  const Index before = context.counters().bytes_between_devices;
  const double running = microseconds([&] { step.run(steps).wait(); });
  const Index bytes = (context.counters().bytes_between_devices - before) / steps;
  for (int done = 0; done <= steps; ++done) serial_step(mesh, expected);
  for (int b = 0; b < mesh.blocks; ++b) {
    if (u[b].to_host() != expected[b])
      throw std::runtime_error(fmt::format("{}: block {} is wrong", task.name, b));
  }

  const std::size_t devices = context.devices().size();
  // Across a cut face, one block goes there and one partial sum comes back.
  Measurement row{
      task.name, "", static_cast<double>(bytes),
      static_cast<double>(2 * BlockMesh::block_bytes * fewest_cut_faces(task, devices))};
  row.unit = "bytes";
  row.remark =
      fmt::format("load +{:.1f}%; recorded and placed in {:.0f} ms; a step takes {:.1f} ms",
                  100 * excess_load(mesh, u, devices), placing / 1e3, running / steps / 1e3);
#ifdef HAVE_STARPU
  if (with_peers && context.device(0).description().kind == weft::DeviceKind::cpu)
    add_starpu(task, devices, row);
#endif
  return row;
}

}  // namespace bench
