// Basic types, and a named wrapper for each instruction that not every target has. The portable
// twins serve older cards and the CPU shim, for which __CUDA_ARCH__ is 0.
#pragma once

using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

#define DEVICE __device__ __forceinline__

/// Marks a pointer to device memory, in the headers that OpenCL shares.
#define GLOBAL

#if __CUDA_ARCH__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

/// The block's shared memory, whose size the launch gives.
DEVICE void* shared_memory() {
    extern __shared__ double2 memory[];
    return memory;
}
#else
#define UNROLL
#define NO_UNROLL
#endif

DEVICE u32 thread_in_grid() { return blockIdx.x * blockDim.x + threadIdx.x; }
DEVICE u32 threads_in_grid() { return gridDim.x * blockDim.x; }
DEVICE u32 thread_in_block() { return threadIdx.x; }

/// `value`, which the whole warp has. Told so, the compiler keeps it and the branches on it out of
/// the threads' own registers.
DEVICE u32 uniform(u32 value) {
#if __CUDA_ARCH__
    return __shfl_sync(~0u, value, 0);
#else
    return value;
#endif
}

/// 1 / x within a relative 1.001 * 2^-53, for an x that is far from the ends of the range. A division
/// does the same steps, but its call for other x costs registers.
DEVICE double reciprocal(double x) {
#if __CUDA_ARCH__
    double r;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(x));
#else
    double r = float(1 / x);
#endif
    const double error = fma(-x, r, 1.0);
    r = fma(r, fma(error, error, error), r);
    return fma(r, fma(-x, r, 1.0), r);
}

/// The number of the multiprocessor that holds this block. The twin makes two of the CPU.
DEVICE u32 multiprocessor() {
#if __CUDA_ARCH__
    u32 number;
    asm("mov.u32 %0, %%smid;" : "=r"(number));
    return number;
#else
    return blockIdx.x % 2;
#endif
}

/// Lets the next kernel's blocks take places as they fall free, once every block has called this.
DEVICE void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/// Waits until the kernel before this one has ended and its writes are visible.
DEVICE void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Reads a word that another block of this launch may be writing.
DEVICE u32 load_relaxed(const u32* address) {
#if __CUDA_ARCH__
    u32 value;
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
    return value;
#else
    return *static_cast<const volatile u32*>(address);
#endif
}

/// Writes a word that another block of this launch may be reading.
DEVICE void store_relaxed(u32* address, u32 value) {
#if __CUDA_ARCH__
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
#else
    *static_cast<volatile u32*>(address) = value;
#endif
}

#if __CUDA_ARCH__ >= 800
DEVICE u64 l2_policy(bool keep) {
    u64 last, first;
    asm("createpolicy.fractional.L2::evict_last.b64 %0;" : "=l"(last));
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
    return keep ? last : first;
}
#endif

/// Reads past L1, and asks L2 to evict the line last if `keep`, or else first.
DEVICE double2 load_hinted(const double2* address, bool keep) {
#if __CUDA_ARCH__ >= 800
    double2 value;
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.v2.f64 {%0, %1}, [%2], %3;"
                 : "=d"(value.x), "=d"(value.y)
                 : "l"(address), "l"(l2_policy(keep))
                 : "memory");
    return value;
#else
    return __ldcg(address);
#endif
}

/// The writing counterpart of `load_hinted`.
DEVICE void store_hinted(double2* address, double2 value, bool keep) {
#if __CUDA_ARCH__ >= 800
    asm volatile("st.global.L2::cache_hint.v2.f64 [%0], {%1, %2}, %3;"
                 :
                 : "l"(address), "d"(value.x), "d"(value.y), "l"(l2_policy(keep))
                 : "memory");
#else
    __stcg(address, value);
#endif
}
