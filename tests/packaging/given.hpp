// What the blocks of C++ in each page of the docs take for granted.
#pragma once

#include <weft/interop/opencl.hpp>
#include <weft/mpi.hpp>
// After the header that sets the OpenCL version.
#include <clblast.h>
#ifdef HAVE_CUDA
#include <cublas_v2.h>

#include <weft/interop/cuda.hpp>
#endif

extern weft::Context context;
extern weft::Index count, n, nx, ny, nz, rows, cols;
extern std::vector<weft::Shape> shapes;
extern weft::Kernel axpy, inside, flux, advance;
extern weft::Stencil heat, laplacian;

namespace batches_page {
extern std::vector<float> values, other_values;
extern weft::Batch<float> a;
}  // namespace batches_page

namespace blas_page {
extern weft::Batch<float> a, b, c, l, x, pool, sums;
extern std::vector<int> lefts, rights, targets;
}  // namespace blas_page

namespace graph_page {
extern weft::Batch<float> x, y;
extern weft::Lu<float> lu;
}  // namespace graph_page

namespace interop_page {
extern weft::Batch<double> a, c;
extern int size, lda, stride;
extern cl_command_queue queue;
extern cl_mem a_memory, x_memory;
#ifdef HAVE_CUDA
extern cudaStream_t stream, other_stream;
extern cudaEvent_t uploaded, multiplied;
extern cublasHandle_t handle;
extern double **d_a_array, *d_x, *result;
#endif
}  // namespace interop_page

namespace kernels_page {
using graph_page::x, graph_page::y;
}

namespace mpi_page {
extern int argc, level;
extern char** argv;
extern weft::Cluster cluster;
extern std::vector<double> values, own, a_values, b_values;
extern std::vector<weft::Shape> a_shapes, b_shapes;
}  // namespace mpi_page

namespace placement_page {
extern int cells, points;
extern std::vector<int> blocks;
extern std::vector<std::pair<int, int>> faces;
extern std::vector<weft::Buffer<float>> u, du;
extern std::vector<double> matrices, sides;
}  // namespace placement_page

namespace solvers_page {
extern weft::Batch<float> a, b, c, x, tall, factors;
extern weft::Buffer<std::int32_t> pivots;
}  // namespace solvers_page

namespace sparse_page {
extern weft::Batch<float> b, x;
extern std::vector<int> row_starts, columns;
extern std::vector<float> all_values;
}  // namespace sparse_page

namespace stencils_page {
using weft::Boundary;
extern double r;
extern std::vector<double> values;
extern weft::Grid<double> u, v, old, speeds;
extern weft::Boundaries walls;
extern weft::StencilOptions options;
}  // namespace stencils_page
