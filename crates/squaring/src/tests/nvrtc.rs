//! Every kernel compiles for the oldest and a recent architecture, within its registers.

use minim_gpu::{Limits, Program};

use crate::fused::Plan;
use crate::{Length, plain, slots};

/// Returns the most bytes of local memory that a thread of any kernel needs. It leaves out
/// `columns_begin`, which runs once for thousands of iterations.
fn compile(program: &Program, limits: &Limits) -> u32 {
    let compiled =
        minim_gpu::compile(program, limits.architecture).unwrap_or_else(|error| panic!("{error}"));
    assert!(
        compiled.binary.starts_with(b"\x7fELF") && !compiled.log.contains("warning"),
        "{}",
        compiled.log
    );
    let frame = |kernel: &&str| {
        let report = compiled.log.split_once(&format!("properties for {kernel}\n")).unwrap().1;
        report
            .split_once(" bytes stack frame")
            .unwrap()
            .0
            .rsplit(' ')
            .next()
            .unwrap()
            .parse()
            .unwrap()
    };
    program.kernels.iter().filter(|&&kernel| kernel != "columns_begin").map(frame).max().unwrap()
}

#[test]
fn the_plain_kernels_compile_without_spills() {
    for limits in [Limits::RTX_2080, Limits::H100] {
        assert_eq!(compile(&plain::program(plain::RUN_LENGTH), &limits), 0);
        assert_eq!(compile(&slots::program(), &limits), 0);
    }
}

#[test]
fn the_fused_kernels_compile_with_few_spills() {
    for limits in [Limits::RTX_2080, Limits::H100] {
        for kibiwords in [32, 1344, 4096, 7680, 9216, 13_824, 18_432] {
            let plan = Plan::new(Length(kibiwords << 10), &limits).unwrap();
            for program in [plan.program(), plan.multiplying_program()] {
                let local_bytes = compile(&program, &limits);
                assert!(local_bytes <= 128, "{local_bytes} bytes for {plan:?}");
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
