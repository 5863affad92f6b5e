#pragma once

#include <stdint.h>

#include "weft/export.h"

/// weft for C23 and Fortran. Each function does what its C++ namesake does; docs/c.md has the rules
/// that all share.
#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C.

/// What every function returns. After WEFT_OK, they are those of weft::ErrorCode.
typedef enum weft_code : int {
  WEFT_OK,
  WEFT_INVALID_ARGUMENT,
  WEFT_SHAPE_MISMATCH,
  WEFT_UNWRITTEN_DATA,
  WEFT_NO_DEVICE,
  WEFT_UNSUPPORTED,
  WEFT_COMPILE_FAILED,
  WEFT_OUT_OF_MEMORY,
  WEFT_SINGULAR,
  WEFT_TASK_FAILED,
  WEFT_DEVICE_FAILED
} weft_code;

/// The message of this thread's last failure, valid until its next; at first "".
WEFT_API const char* weft_last_error(void);

typedef struct weft_context weft_context;
typedef struct weft_buffer weft_buffer;
typedef struct weft_batch weft_batch;
typedef struct weft_status weft_status;
typedef struct weft_factors weft_factors;
typedef struct weft_sparse_qr weft_sparse_qr;
typedef struct weft_sparse_factors weft_sparse_factors;
typedef struct weft_grid weft_grid;
typedef struct weft_stencil weft_stencil;
typedef struct weft_update weft_update;
typedef struct weft_kernel weft_kernel;
typedef struct weft_recording weft_recording;

/// Frees a handle of any kind, or nothing for null. Handles may be freed in any order, and before
/// their work has ended. Freeing a context finishes its work.
WEFT_API void weft_free(void* handle);

/// The type of an element. WEFT_C32 is a pair of floats, and integers may have a sign or none.
/// Buffers and kernels also take `-sizeof(T)`, for a struct or a vector.
typedef enum weft_type : int {
  WEFT_NO_TYPE,  ///< For an argument that is a buffer.
  WEFT_F32,
  WEFT_F64,
  WEFT_C32,
  WEFT_C64,
  WEFT_I8,
  WEFT_I16,
  WEFT_I32,
  WEFT_I64
} weft_type;

/// In the place of a device's number: weft chooses.
enum : int { WEFT_ANYWHERE = -1 };

/// An alpha or a beta, which is rounded to the operands' type. For real ones `imag` must be 0.
typedef struct weft_scalar {
  double real;
  double imag;
} weft_scalar;

// Contexts

/// `selectors` is written like WEFT_DEVICES; null takes that variable.
WEFT_API weft_code weft_context_new(const char* selectors, weft_context** context);
/// Blocks until all work has ended. Fails with the first failure that nothing else has reported.
WEFT_API weft_code weft_context_wait(weft_context* context);
/// Devices are numbered from 0.
WEFT_API weft_code weft_device_count(weft_context* context, int* count);
/// The text lives as long as the context.
WEFT_API weft_code weft_device_name(weft_context* context, int device, const char** name);

// Buffers. A `size` counts elements.

/// With a copy of `values`, or with no values yet if that is null.
WEFT_API weft_code weft_buffer_new(weft_context* context, weft_type type, int64_t size,
                                   const void* values, int device, weft_buffer** buffer);
/// Its values stay in the host's `array`, which must outlive all handles to them. Leave the array
/// alone from a call until a wait. If it `is_const`, it can't be written.
WEFT_API weft_code weft_buffer_lend(weft_context* context, weft_type type, int64_t size,
                                    const void* array, bool is_const, weft_buffer** buffer);
/// `size` elements from `first`, with no copy.
WEFT_API weft_code weft_buffer_slice(weft_buffer* buffer, int64_t first, int64_t size,
                                     weft_buffer** slice);
/// The number of its elements.
WEFT_API weft_code weft_buffer_size(weft_buffer* buffer, int64_t* size);
/// Replaces all values, after earlier calls have used the old ones. `values` is copied first.
WEFT_API weft_code weft_buffer_assign(weft_buffer* buffer, const void* values, int64_t size);
/// Waits for the values and copies them out. Fails if they stem from a failure.
WEFT_API weft_code weft_buffer_to_host(weft_buffer* buffer, void* values, int64_t size);
/// The same with no copy. A lent array then holds them.
WEFT_API weft_code weft_buffer_wait(weft_buffer* buffer);

// Batches

typedef struct weft_shape {
  int64_t rows;
  int64_t cols;
} weft_shape;

/// Element (i, j) of entry e is at `i * row + j * col + e * entry`.
typedef struct weft_layout {
  int64_t row;
  int64_t col;
  int64_t entry;
} weft_layout;

/// Where one column-major matrix lies in an array.
typedef struct weft_matrix_at {
  weft_shape shape;
  int64_t offset;
  int64_t leading;
} weft_matrix_at;

/// How a view shows each entry.
typedef enum weft_turn : int { WEFT_TRANSPOSED = 1, WEFT_CONJUGATED, WEFT_ADJOINT } weft_turn;

/// `count` matrices with a copy of `values`, which are column-major and packed tight; or with no
/// values yet if that is null.
WEFT_API weft_code weft_batch_new(weft_context* context, weft_type type, int64_t count,
                                  int64_t rows, int64_t cols, const void* values, int device,
                                  weft_batch** batch);
/// The same for a matrix of each shape.
WEFT_API weft_code weft_batch_new_ragged(weft_context* context, weft_type type, int64_t count,
                                         const weft_shape* shapes, const void* values, int device,
                                         weft_batch** batch);
/// Views matrices in a buffer. The layout's `row` or `col` must be 1; null means packed tight.
WEFT_API weft_code weft_batch_in(weft_buffer* buffer, int64_t count, int64_t rows, int64_t cols,
                                 const weft_layout* layout, weft_batch** batch);
/// The same for matrices that each have a shape and a place of their own.
WEFT_API weft_code weft_batch_in_ragged(weft_buffer* buffer, int64_t count,
                                        const weft_matrix_at* matrices, weft_batch** batch);
/// Views `count` entries from `first`.
WEFT_API weft_code weft_batch_slice(weft_batch* batch, int64_t first, int64_t count,
                                    weft_batch** view);
/// Views the part of every entry that starts at (`row`, `col`).
WEFT_API weft_code weft_batch_block(weft_batch* batch, int64_t row, int64_t col, int64_t rows,
                                    int64_t cols, weft_batch** view);
/// Views the entries with these indices, in any order and any number of times.
WEFT_API weft_code weft_batch_pick(weft_batch* batch, int64_t count, const int64_t* entries,
                                   weft_batch** view);
/// Views a batch's only entry `count` times over. For inputs.
WEFT_API weft_code weft_batch_broadcast(weft_batch* batch, int64_t count, weft_batch** view);
/// Views each entry transposed, conjugated or both.
WEFT_API weft_code weft_batch_turn(weft_batch* batch, weft_turn turn, weft_batch** view);
/// The same values as one array. Not for views with gaps or another order.
WEFT_API weft_code weft_batch_values(weft_batch* batch, weft_buffer** values);
/// The number of its matrices.
WEFT_API weft_code weft_batch_count(weft_batch* batch, int64_t* count);
/// The shape of one of them.
WEFT_API weft_code weft_batch_shape(weft_batch* batch, int64_t entry, weft_shape* shape);
/// As for a buffer. The array has `size` elements, in any `layout`; null means packed tight.
WEFT_API weft_code weft_batch_assign(weft_batch* batch, const void* values, int64_t size,
                                     const weft_layout* layout);
WEFT_API weft_code weft_batch_to_host(weft_batch* batch, void* values, int64_t size,
                                      const weft_layout* layout);
WEFT_API weft_code weft_batch_wait(weft_batch* batch);

// BLAS. The operands have one type, and an output must not overlap an input.

typedef enum weft_side : int { WEFT_LEFT, WEFT_RIGHT } weft_side;
typedef enum weft_triangle : int { WEFT_LOWER, WEFT_UPPER } weft_triangle;
typedef enum weft_diagonal : int { WEFT_STORED, WEFT_UNIT } weft_diagonal;

/// C = alpha A B + beta C.
WEFT_API weft_code weft_gemm(weft_scalar alpha, weft_batch* a, weft_batch* b, weft_scalar beta,
                             weft_batch* c, int device);
/// y = alpha A x + beta y, where x and y have one column.
WEFT_API weft_code weft_gemv(weft_scalar alpha, weft_batch* a, weft_batch* x, weft_scalar beta,
                             weft_batch* y, int device);
/// C = alpha A B + beta C, or alpha B A + beta C, for a symmetric A; and for a Hermitian one.
WEFT_API weft_code weft_symm(weft_side side, weft_triangle triangle, weft_scalar alpha,
                             weft_batch* a, weft_batch* b, weft_scalar beta, weft_batch* c,
                             int device);
WEFT_API weft_code weft_hemm(weft_side side, weft_triangle triangle, weft_scalar alpha,
                             weft_batch* a, weft_batch* b, weft_scalar beta, weft_batch* c,
                             int device);
/// One triangle of C = alpha A A^T + beta C; and with A^H.
WEFT_API weft_code weft_syrk(weft_triangle triangle, weft_scalar alpha, weft_batch* a,
                             weft_scalar beta, weft_batch* c, int device);
WEFT_API weft_code weft_herk(weft_triangle triangle, double alpha, weft_batch* a, double beta,
                             weft_batch* c, int device);
/// B = alpha A B, or alpha B A, for a triangular A.
WEFT_API weft_code weft_trmm(weft_side side, weft_triangle triangle, weft_diagonal diagonal,
                             weft_scalar alpha, weft_batch* a, weft_batch* b, int device);
/// Solves A X = alpha B, or X A = alpha B, for a triangular A. X takes the place of B.
WEFT_API weft_code weft_trsm(weft_side side, weft_triangle triangle, weft_diagonal diagonal,
                             weft_scalar alpha, weft_batch* a, weft_batch* b, int device);
/// Y = alpha X + Y. X may be Y itself.
WEFT_API weft_code weft_axpy(weft_scalar alpha, weft_batch* x, weft_batch* y, int device);
/// X = alpha X.
WEFT_API weft_code weft_scal(weft_scalar alpha, weft_batch* x, int device);
/// Y = X.
WEFT_API weft_code weft_copy(weft_batch* x, weft_batch* y, int device);
/// The sum of X times Y, element by element, into 1 x 1 matrices.
WEFT_API weft_code weft_dot(weft_batch* x, weft_batch* y, weft_batch* result, int device);
/// The Euclidean norm of each entry, into real 1 x 1 matrices of the same precision.
WEFT_API weft_code weft_nrm2(weft_batch* x, weft_batch* result, int device);

// Dense solvers. `status` may be null. Until a status is taken, reading what stems from a failed
// entry gives WEFT_SINGULAR.

/// Takes the status, and waits for its code for each of `count` entries: 0 if all went well, k if
/// pivot k is zero, and -k if it is lost in rounding.
WEFT_API weft_code weft_status_to_host(weft_status* status, int32_t* codes, int64_t count);
/// Takes the status without waiting, and gives its codes for kernels to read.
WEFT_API weft_code weft_status_take(weft_status* status, weft_buffer** codes);

/// Solves A X = B by LU, and leaves `a` as it is. X may be B itself.
WEFT_API weft_code weft_solve(weft_batch* a, weft_batch* b, weft_batch* x, int device,
                              weft_status** status);
/// The X with the least residual for a tall A, and the least X for a wide one.
WEFT_API weft_code weft_lstsq(weft_batch* a, weft_batch* b, weft_batch* x, int device,
                              weft_status** status);
/// X = A^-1, and `a` stays as it is.
WEFT_API weft_code weft_inverse(weft_batch* a, weft_batch* x, int device, weft_status** status);

/// These factor `a` in place, as getrf, potrf and geqrf do.
WEFT_API weft_code weft_lu(weft_batch* a, int device, weft_factors** factors, weft_status** status);
WEFT_API weft_code weft_cholesky(weft_triangle triangle, weft_batch* a, int device,
                                 weft_factors** factors, weft_status** status);
WEFT_API weft_code weft_qr(weft_batch* a, int device, weft_factors** factors);
/// These take factors that were made elsewhere.
WEFT_API weft_code weft_lu_from(weft_batch* matrices, weft_buffer* pivots, weft_factors** factors);
WEFT_API weft_code weft_cholesky_from(weft_triangle triangle, weft_batch* matrices,
                                      weft_factors** factors);
WEFT_API weft_code weft_qr_from(weft_batch* matrices, weft_buffer* taus, weft_factors** factors);
/// For each entry, min(rows, cols) row numbers from 1, as WEFT_I32.
WEFT_API weft_code weft_lu_pivots(weft_factors* lu, weft_buffer** pivots);
/// For each entry, the scalars of its min(rows, cols) reflectors.
WEFT_API weft_code weft_qr_taus(weft_factors* qr, weft_buffer** taus);
/// The same factors, which now stand for that view of A; in `weft_apply_q`, of Q.
WEFT_API weft_code weft_factors_turn(weft_factors* factors, weft_turn turn, weft_factors** view);
/// `weft_solve` and `weft_inverse` from factors.
WEFT_API weft_code weft_factors_solve(weft_factors* a, weft_batch* b, weft_batch* x, int device,
                                      weft_status** status);
WEFT_API weft_code weft_factors_inverse(weft_factors* a, weft_batch* x, int device,
                                        weft_status** status);
/// C = Q C, or C Q, with the square Q.
WEFT_API weft_code weft_apply_q(weft_side side, weft_factors* qr, weft_batch* c, int device);
/// Writes the first columns of Q, as many as `q` has.
WEFT_API weft_code weft_form_q(weft_factors* qr, weft_batch* q, int device);

// Sparse QR. A batch of `values` has a vector for each matrix, in the order of `columns`.

/// Analyses a pattern in compressed rows, counted from 0, with `rows + 1` starts and `size`
/// columns.
WEFT_API weft_code weft_sparse_qr_new(weft_context* context, weft_type type, int64_t rows,
                                      int64_t cols, const int32_t* row_starts, int64_t size,
                                      const int32_t* columns, weft_sparse_qr** qr);
/// Solves as `weft_lstsq` does. X may be B itself.
WEFT_API weft_code weft_sparse_solve(weft_sparse_qr* qr, weft_batch* values, weft_batch* b,
                                     weft_batch* x, int device, weft_status** status);
/// Factors for any number of solves. `values` stay as they are.
WEFT_API weft_code weft_sparse_factor(weft_sparse_qr* qr, weft_batch* values, int device,
                                      weft_sparse_factors** factors, weft_status** status);
/// `weft_sparse_solve` from kept factors.
WEFT_API weft_code weft_sparse_factors_solve(weft_sparse_factors* a, weft_batch* b, weft_batch* x,
                                             int device, weft_status** status);
/// Y = alpha A X + beta Y.
WEFT_API weft_code weft_sparse_multiply(weft_sparse_qr* qr, weft_scalar alpha, weft_batch* values,
                                        weft_batch* x, weft_scalar beta, weft_batch* y, int device);

// Stencils

typedef struct weft_point {
  int offset[3];  ///< Along x, y and z.
  double weight;
} weft_point;

typedef enum weft_face_kind : int {
  WEFT_FIXED = 1,
  WEFT_ZERO_GRADIENT,
  WEFT_PERIODIC
} weft_face_kind;

/// What lies beyond a face. A grid takes two for each of its axes: low x, high x, low y and so on.
typedef struct weft_face {
  weft_face_kind kind;
  double value;  ///< For WEFT_FIXED.
} weft_face;

/// What a name in an update stands for: a grid; or else a buffer of numbers; or else `number`.
typedef struct weft_binding {
  const char* name;
  weft_grid* grid;
  const weft_face* faces;  ///< For a grid with other faces than the call's; or null.
  weft_buffer* numbers;
  double number;
} weft_binding;

/// `count` grids of WEFT_F32 or WEFT_F64, with an extent for each of 1 to 3 `dimensions`. They get
/// a copy of `values`, x fastest, unless that is null. WEFT_ANYWHERE shares out a large grid.
WEFT_API weft_code weft_grid_new(weft_context* context, weft_type type, int64_t count,
                                 int dimensions, const int64_t* extents, const void* values,
                                 int device, weft_grid** grid);
/// The cells as one array, with no copy: to read them, to assign them, and for kernels.
WEFT_API weft_code weft_grid_values(weft_grid* grid, weft_buffer** values);
/// These write a 1 x 1 matrix for each grid: its sum, its Euclidean norm, its largest cell.
WEFT_API weft_code weft_grid_sum(weft_grid* grid, weft_batch* result);
WEFT_API weft_code weft_grid_norm(weft_grid* grid, weft_batch* result);
WEFT_API weft_code weft_grid_maximum(weft_grid* grid, weft_batch* result);
/// A weighted sum of neighbours.
WEFT_API weft_code weft_stencil_new(int64_t count, const weft_point* points,
                                    weft_stencil** stencil);
/// Replaces every cell by that sum, `steps` times.
WEFT_API weft_code weft_stencil_apply(weft_stencil* stencil, weft_grid* grid, int64_t steps,
                                      const weft_face* faces);
/// One time step as equations, which may call `count` stencils by their `names`.
WEFT_API weft_code weft_update_new(const char* equations, int64_t count, const char* const* names,
                                   weft_stencil* const* stencils, weft_update** update);
/// Takes `steps` steps, with a binding for each name. `faces` may be null if no grid needs them.
WEFT_API weft_code weft_update_apply(weft_update* update, int64_t count,
                                     const weft_binding* bindings, int64_t steps,
                                     const weft_face* faces);

// Your own kernels, tasks and recordings

typedef enum weft_mode : int { WEFT_READ, WEFT_OVERWRITE, WEFT_UPDATE, WEFT_ACCUMULATE } weft_mode;

/// A `buffer` with its `mode`; or else a `value` with its `type`, which is copied at the call.
typedef struct weft_argument {
  weft_buffer* buffer;
  weft_mode mode;
  weft_type type;
  const void* value;
} weft_argument;

/// Checks and compiles the kernel `name` in OpenCL C `source`.
WEFT_API weft_code weft_kernel_new(weft_context* context, const char* source, const char* name,
                                   bool opencl_only, weft_kernel** kernel);
/// Runs it for `items` along 1 to 3 `dimensions`, in work-groups of `group` unless that is null.
WEFT_API weft_code weft_launch(weft_context* context, weft_kernel* kernel, int dimensions,
                               const int64_t* items, const int64_t* group, int64_t count,
                               const weft_argument* arguments, int device);

/// Calls `function` on a worker thread, with an array for each of `count` buffers. If it returns
/// other than 0, what it writes is poisoned. `data` must live until then.
WEFT_API weft_code weft_host_task(weft_context* context,
                                  int (*function)(void* data, void* const* arrays), void* data,
                                  int64_t count, const weft_argument* buffers);

/// Calls `calls` now, and records what this thread submits meanwhile instead of running it. If that
/// returns other than WEFT_OK, so does this, with no recording.
WEFT_API weft_code weft_record(weft_context* context, weft_code (*calls)(void* data), void* data,
                               weft_recording** recording);
/// Submits the calls again, `times` over, on the values that their data has by then.
WEFT_API weft_code weft_replay(weft_recording* recording, int64_t times);

// Your own OpenCL and CUDA objects, with no copies. A `queue` is a cl_command_queue or a
// cudaStream_t.

typedef enum weft_api : int { WEFT_OPENCL, WEFT_CUDA } weft_api;

/// A CUDA pointer; or a cl_mem, from `offset` bytes in.
typedef struct weft_native_array {
  void* memory;
  int64_t offset;
} weft_native_array;

/// A context with a device for each of `count` OpenCL queues, within their cl_contexts.
WEFT_API weft_code weft_context_on(int64_t count, void* const* queues, weft_context** context);
/// `size` elements of a cl_mem or at a CUDA pointer. Calls on them take their turn in `queue`.
WEFT_API weft_code weft_lend_memory(weft_context* context, weft_api api, void* queue,
                                    weft_type type, int64_t size, void* memory,
                                    weft_buffer** buffer);
/// The same for `count` matrices, from an array of CUDA pointers on the host or the device.
WEFT_API weft_code weft_lend_matrices(weft_context* context, void* stream, weft_type type,
                                      const void* pointers, int64_t count, int64_t rows,
                                      int64_t cols, int64_t leading, weft_batch** batch);
/// The same for a ragged batch, whose offsets count from each pointer.
WEFT_API weft_code weft_lend_ragged(weft_context* context, void* stream, weft_type type,
                                    const void* pointers, int64_t count,
                                    const weft_matrix_at* matrices, weft_batch** batch);
/// Calls `function` to enqueue work on one of weft's queues, with an array for each of `count`
/// buffers. It must not wait or call weft, and returns 0 for success. `data` must live until then.
WEFT_API weft_code weft_native_task(weft_context* context, weft_api api, int device,
                                    int (*function)(void* data, void* queue,
                                                    const weft_native_array* arrays),
                                    void* data, int64_t count, const weft_argument* buffers);

// NOLINTEND(modernize-*, readability-identifier-naming)

#ifdef __cplusplus
}
#endif
