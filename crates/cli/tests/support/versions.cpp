// A stand-in for NVRTC and cuFFT that knows only its version.

extern "C" {
int nvrtcVersion(int* major, int* minor) {
    *major = 13;
    *minor = 0;
    return 0;
}
int cufftGetVersion(int* version) {
    *version = 12000;
    return 0;
}
}
