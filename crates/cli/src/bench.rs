//! `minim bench`.

use std::time::Duration;

use clap::Args;
use minim_benches::{Peer, Speed, measure_limit, time_engine};
use minim_gpu::DeviceChoice;
use minim_mersenne::Exponent;
use minim_squaring::{EngineKind, Length, Request};
use serde_json::json;

use crate::console::Console;
use crate::failure::Failure;
use crate::{Common, parse_exponent};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The exponents to time
    #[arg(
        value_name = "P",
        value_parser = parse_exponent,
        default_values = ["25056947", "77232917", "136279841", "147000011", "332192831"],
    )]
    exponents: Vec<Exponent>,
    /// The engines to measure, such as fused,cufft [default: the fastest]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    engine: Vec<EngineKind>,
    /// The FFT lengths to measure [default: the shortest safe one]
    #[arg(long, value_name = "LENS", value_delimiter = ',')]
    fft: Vec<Length>,
    /// How long each of our measurements takes
    #[arg(long, value_name = "TIME", default_value = "2s")]
    duration: humantime::Duration,
    /// Also time PRPLL or CUDALucas, with any flags; 'P:COMMAND' is for one exponent. Repeatable
    #[arg(long, value_name = "COMMAND")]
    peer: Vec<Peer>,
    /// Instead of speed, measure the round-off at the top of each of an engine's lengths
    #[arg(long, requires = "engine", conflicts_with = "peer")]
    limits: bool,
}

pub(crate) fn run(
    arguments: Arguments,
    common: &Common,
    console: &mut Console,
) -> Result<(), Failure> {
    let mut request = Request::default();
    request.device = common.device.clone().unwrap_or(DeviceChoice::Auto);
    if arguments.limits {
        limits(&arguments, &request, console)
    } else {
        speeds(&arguments, request, console)
    }
}

fn speeds(
    arguments: &Arguments,
    mut request: Request,
    console: &mut Console,
) -> Result<(), Failure> {
    console.print(format_args!(
        "{:>10}  {:<12} {:>10} {:>14}",
        "exponent", "program", "FFT length", "µs/iteration"
    ))?;
    let mut rows = Vec::new();
    let mut add = |speed: Speed| {
        let program = [speed.program, speed.engine.as_deref().unwrap_or_default()].join(" ");
        let length = speed.fft_length.map(length_text).unwrap_or_default();
        let line = format!(
            "{:>10}  {program:<12} {length:>10} {:>14.1}",
            speed.exponent, speed.us_per_iteration
        );
        rows.push(speed);
        console.print(line)
    };
    for &exponent in &arguments.exponents {
        for engine in each_or_default(&arguments.engine) {
            for length in each_or_default(&arguments.fft) {
                (request.engine, request.length) = (engine, length);
                add(time_engine(exponent, &request, arguments.duration.into())?)?;
            }
        }
        for peer in arguments.peer.iter().filter(|peer| peer.applies_to(exponent)) {
            add(peer.time(exponent)?)?;
        }
    }
    console.print_json(&json!({ "rows": rows }))
}

fn limits(arguments: &Arguments, request: &Request, console: &mut Console) -> Result<(), Failure> {
    console.print(
        "engine  FFT length  top exponent  bits/word  whole-test round-off  calibrated bits/word",
    )?;
    let (mut rows, duration) = (Vec::new(), Duration::from(arguments.duration));
    for &engine in &arguments.engine {
        let lengths =
            if arguments.fft.is_empty() { engine.lengths() } else { arguments.fft.clone() };
        for length in lengths {
            let Some(limit) = measure_limit(engine, length, request, duration)? else { continue };
            console.print(format_args!(
                "{engine:<6} {length:>11} {:>13} {:>10.3} {:>21.3} {:>21.3}",
                limit.exponent,
                limit.bits_per_word,
                limit.whole_test_roundoff,
                limit.calibrated_bits_per_word
            ))?;
            rows.push(limit);
        }
    }
    console.print_json(&json!({ "limits": rows }))
}

fn each_or_default<T: Copy>(chosen: &[T]) -> Vec<Option<T>> {
    if chosen.is_empty() { vec![None] } else { chosen.iter().copied().map(Some).collect() }
}

fn length_text(words: u32) -> String {
    Length::new(words).map(|length| length.to_string()).unwrap_or_default()
}
