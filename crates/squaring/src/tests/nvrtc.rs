//! The plain kernels compile for the oldest and a recent architecture, within their registers.

use minim_gpu::{Compiled, Limits, Program};

use crate::{plain, slots};

/// Requires a binary of every kernel, and no warning about the source.
pub(crate) fn compile(program: &Program, limits: &Limits) -> Compiled {
    let compiled =
        minim_gpu::compile(program, limits.architecture).unwrap_or_else(|error| panic!("{error}"));
    assert!(compiled.binary.starts_with(b"\x7fELF"));
    assert!(!compiled.log.contains("): warning"), "{}", compiled.log);
    assert_eq!(compiled.kernels().len(), program.kernels.len(), "{}", compiled.log);
    compiled
}

#[test]
fn the_plain_kernels_compile_without_spills() {
    for limits in [Limits::GTX_1080_TI, Limits::RTX_2080, Limits::H100] {
        for program in [plain::program(plain::RUN_LENGTH, true), slots::program()] {
            for kernel in compile(&program, &limits).kernels() {
                assert_eq!(kernel.stack_bytes, 0, "{kernel:?}");
            }
        }
    }
}

#[test]
fn a_program_that_does_not_compile_gives_its_log() {
    let without_defines = Program::new(minim_kernels::TWO_PASS, &[], &[]);
    let error = minim_gpu::compile(&without_defines, 90).unwrap_err().to_string();
    assert!(error.contains("ROW_RADIX"), "{error}");
}
