// The prelude of every kernel that an OpenCL compiler builds.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
