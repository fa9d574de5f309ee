//! Compiles the wrapper of VkFFT, if the system has its header. Without it, all else still works.

const WRAPPER: &str = "src/opencl/vkfft.c";

fn main() {
    println!("cargo::rustc-check-cfg=cfg(vkfft)");
    println!("cargo::rerun-if-changed={WRAPPER}");
    // The library only writes kernels and launches them, so optimising it would gain nothing.
    let mut build = cc::Build::new();
    build.file(WRAPPER).opt_level(0).debug(false).warnings(false).cargo_warnings(false);
    if build.try_compile("minim_vkfft").is_ok() {
        println!("cargo::rustc-cfg=vkfft");
    } else {
        println!(
            "cargo::warning=building without the vkfft engine, which needs the headers of VkFFT \
             and OpenCL (libvkfft-dev and opencl-c-headers)"
        );
        // Installing them then brings the engine into the next build.
        println!("cargo::rerun-if-changed=/usr/include");
    }
}
