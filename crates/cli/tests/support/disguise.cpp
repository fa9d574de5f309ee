// Stands between minim and OpenCL's library, and makes PoCL's CPU look like some other device. It does
// whatever the words of $DISGUISE say:
//     gpu       it is a GPU, of no known make
//     no-fp64   it has no double precision
//     twin      it has the UUID of CUDA's device 1 in driver.cpp
//     old       it has OpenCL 1.1
//     old-c     only its compiler is that old
//     listed    its driver is the second in $OCL_ICD_FILENAMES, which the loader cuts short as CUDA's does
//     break=X   any source that contains X fails to build

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <string>

#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #function))

static const char* asked(const char* word) { return std::strstr(std::getenv("DISGUISE"), word); }

static cl_int give(const void* answer, size_t size, void* value, size_t* written) {
    if (value) std::memcpy(value, answer, size);
    if (written) *written = size;
    return CL_SUCCESS;
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
    static char* const colon = asked("listed") ? std::strchr(std::getenv("OCL_ICD_FILENAMES"), ':') : nullptr;
    if (asked("listed") && !colon) return CL_PLATFORM_NOT_FOUND_KHR;
    if (colon) *colon = 0;
    return REAL(clGetPlatformIDs)(room, platforms, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value, size_t* written) {
    const cl_device_type gpu = CL_DEVICE_TYPE_GPU;
    const cl_uint no_vendor = 0;
    const std::string uuid(CL_UUID_SIZE_KHR, '\xc2');
    const std::string extensions = std::string(asked("no-fp64") ? "" : "cl_khr_fp64 ") + (asked("twin") ? "cl_khr_device_uuid" : "");
    if (name == CL_DEVICE_TYPE && asked("gpu")) return give(&gpu, sizeof gpu, value, written);
    if (name == CL_DEVICE_VENDOR_ID && asked("gpu")) return give(&no_vendor, sizeof no_vendor, value, written);
    const char old_device[] = "OpenCL 1.1 Mesa 22.3.6", old_compiler[] = "OpenCL C 1.1 ";
    if (name == CL_DEVICE_VERSION && asked("old") && !asked("old-c")) return give(old_device, sizeof old_device, value, written);
    if (name == CL_DEVICE_OPENCL_C_VERSION && asked("old-c")) return give(old_compiler, sizeof old_compiler, value, written);
    if (name == CL_DEVICE_UUID_KHR) return give(uuid.data(), uuid.size(), value, written);
    if (name == CL_DEVICE_EXTENSIONS) return give(extensions.c_str(), extensions.size() + 1, value, written);
    return REAL(clGetDeviceInfo)(device, name, size, value, written);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* lengths, cl_int* code) {
    const char *sign = asked("="), *broken = "kernel void spoiled(void) { no_such_name; }";
    if (sign && std::string(texts[0], lengths[0]).find(sign + 1) != std::string::npos) {
        return REAL(clCreateProgramWithSource)(context, 1, &broken, nullptr, code);
    }
    return REAL(clCreateProgramWithSource)(context, count, texts, lengths, code);
}
