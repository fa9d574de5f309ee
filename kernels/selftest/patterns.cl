// The sweep of patterns.h, for OpenCL.
#include "selftest/patterns.h"

kernel void sweep_words(global u64* words, global Findings* findings, const Sweep sweep) { sweep_share(words, findings, sweep); }
