//! Every kernel compiles for the oldest and a recent architecture, within its registers.

use minim_gpu::{Limits, Program};

use crate::fused::Plan;
use crate::{Length, plain, slots};

/// Returns each kernel's name, with the bytes of local memory that a thread of it needs.
fn compile(program: &Program, limits: &Limits) -> Vec<(String, u32)> {
    let compiled =
        minim_gpu::compile(program, limits.architecture).unwrap_or_else(|error| panic!("{error}"));
    assert!(
        compiled.binary.starts_with(b"\x7fELF") && !compiled.log.contains("warning"),
        "{}",
        compiled.log
    );
    let frame = |report: &str| {
        let (name, rest) = report.split_once('\n')?;
        let bytes = rest.split_once(" bytes stack frame")?.0.rsplit(' ').next()?;
        Some((name.to_owned(), bytes.parse().ok()?))
    };
    let frames: Vec<_> = compiled.log.split("properties for ").skip(1).filter_map(frame).collect();
    assert_eq!(frames.len(), program.kernels.len(), "{}", compiled.log);
    frames
}

#[test]
fn the_plain_kernels_compile_without_spills() {
    for limits in [Limits::RTX_2080, Limits::H100] {
        for program in [plain::program(plain::RUN_LENGTH), slots::program()] {
            for (kernel, local_bytes) in compile(&program, &limits) {
                assert_eq!(local_bytes, 0, "{kernel}");
            }
        }
    }
}

#[test]
fn the_fused_kernels_compile_with_few_spills() {
    for limits in [Limits::RTX_2080, Limits::H100] {
        for kibiwords in [32, 1344, 4096, 7680, 9216, 13_824, 18_432] {
            let plan = Plan::new(Length(kibiwords << 10), &limits).unwrap();
            let has_turns = plan.columns.threads < plan.shape.column_tile().seats();
            let programs = [plan.program(), plan.multiplying_program()];
            for (kernel, bytes) in programs.iter().flat_map(|program| compile(program, &limits)) {
                // Turns make this one spill more, but it runs once for a whole batch of iterations.
                let most = if has_turns && kernel == "columns_begin" { 384 } else { 128 };
                assert!(bytes <= most, "{bytes} bytes in {kernel} for {plan:?}");
            }
        }
    }
}

#[test]
fn a_program_that_does_not_compile_gives_its_log() {
    let without_defines = Program::new(minim_kernels::FUSED, &[], &[]);
    let error = minim_gpu::compile(&without_defines, 90).unwrap_err().to_string();
    assert!(error.contains("ROW_RADIX"), "{error}");
}
