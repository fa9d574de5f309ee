// Stands between minim and OpenCL's library, and lists the GPUs of $CARDS, such as "A1f,A2f B1-". They can
// be asked about, and not opened.
//
// Spaces part the platforms, and commas their cards. A card is its name, its PCI bus, and f for FP64; a
// dash is for what it lacks. Every other answer is PoCL's.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #function))

/// A handle points to its card in $CARDS, and a platform's to its first card.
template <class Handle> static cl_int list(const std::vector<char*>& places, Handle* handles, cl_uint* count) {
    if (handles) std::memcpy(handles, places.data(), places.size() * sizeof(Handle));
    if (count) *count = places.size();
    return CL_SUCCESS;
}

static cl_int give(const void* answer, size_t size, void* value, size_t* written) {
    if (value) std::memcpy(value, answer, size);
    if (written) *written = size;
    return CL_SUCCESS;
}

static cl_platform_id pocl() {
    cl_platform_id platform;
    REAL(clGetPlatformIDs)(1, &platform, nullptr);
    return platform;
}

cl_int clGetPlatformIDs(cl_uint, cl_platform_id* platforms, cl_uint* count) {
    std::vector<char*> firsts{std::getenv("CARDS")};
    while (char* space = std::strchr(firsts.back(), ' ')) firsts.push_back(space + 1);
    return list(firsts, platforms, count);
}

cl_int clGetPlatformInfo(cl_platform_id, cl_platform_info name, size_t size, void* value, size_t* written) {
    return REAL(clGetPlatformInfo)(pocl(), name, size, value, written);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type, cl_uint, cl_device_id* devices, cl_uint* count) {
    std::vector<char*> cards{reinterpret_cast<char*>(platform)};
    while (cards.back()[3] == ',') cards.push_back(cards.back() + 4);
    return list(cards, devices, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value, size_t* written) {
    const char* card = reinterpret_cast<char*>(device);
    const cl_device_type gpu = CL_DEVICE_TYPE_GPU;
    const char model[] = {card[0], 0};
    const cl_uint address[] = {0xfffe, cl_uint(card[1] - '0'), 0, 0};
    const std::string extensions = std::string(card[1] == '-' ? "" : "cl_khr_pci_bus_info ") + (card[2] == '-' ? "" : "cl_khr_fp64");
    if (name == CL_DEVICE_TYPE) return give(&gpu, sizeof gpu, value, written);
    if (name == CL_DEVICE_NAME) return give(model, sizeof model, value, written);
    if (name == CL_DEVICE_PCI_BUS_INFO_KHR) return give(address, sizeof address, value, written);
    if (name == CL_DEVICE_EXTENSIONS) return give(extensions.c_str(), extensions.size() + 1, value, written);
    REAL(clGetDeviceIDs)(pocl(), CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    return REAL(clGetDeviceInfo)(device, name, size, value, written);
}
