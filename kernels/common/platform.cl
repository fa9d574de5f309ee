// The twin of platform.cuh in OpenCL C 1.2. It stands in wherever a shared header includes that one.
#pragma once

typedef int i32;
typedef uint u32;
typedef long i64;
typedef ulong u64;

#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL global
#define UNROLL _Pragma("unroll")

DEVICE u32 thread_in_grid(void) { return get_global_id(0); }
DEVICE u32 threads_in_grid(void) { return get_global_size(0); }
DEVICE u32 thread_in_block(void) { return get_local_id(0); }

DEVICE u32 load_relaxed(const volatile global u32* address) { return *address; }

// The shared headers call these by CUDA's names.
#define atomicAdd atomic_add
#define atomicMax atomic_max
#define __ldcg(address) (*(address))
#define __stcg(address, value) (*(address) = (value))
#define __double2hiint(value) ((i32)(as_long(value) >> 32))
#define __double2ll_rn convert_long_sat_rte

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// Kernels spell out each fused multiply-add, so that every compiler rounds alike.
#pragma OPENCL FP_CONTRACT OFF
