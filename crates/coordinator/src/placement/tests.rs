//! Placements on machines that are not at hand.

use minim_factoring::Share;
use minim_gimps::Work;
use minim_mersenne::Exponent;

use super::*;
use crate::Speeds;

const LL: &str = "147000011";
const SHORT_LL: &str = "25056947";
const TF: &str = "136279879:76";

fn device(kind: &str, number: usize) -> Device {
    let (speeds, gibibytes) = match kind {
        "h100" => (Speeds::of_gpu(false), 80),
        "geforce" => (Speeds::of_gpu(true), 24),
        "small" => (Speeds::of_gpu(false), 2),
        _ => (Speeds::of_cpu(16), 128),
    };
    let (name, id, memory_bytes) =
        (format!("{kind}{number}"), Some(kind.into()), Some(gibibytes << 30));
    Device { name, model: None, id, memory_bytes, numa_node: None, cpus: None, speeds }
}

/// The placement of each of `jobs`, in their order. Each has a file of its own.
fn place(devices: &str, sharing: Sharing, jobs: &[&str]) -> Vec<Placed> {
    let job = |(order, text): (usize, &&str)| {
        let exponent = |p: &str| Exponent::new(p.parse().unwrap()).unwrap();
        let work = match text.split_once(':').map(|(p, bits)| (exponent(p), bits.parse().unwrap()))
        {
            Some((exponent, bithi)) => Work::Tf { exponent, bitlo: bithi - 1, bithi },
            None => Work::Ll { exponent: exponent(text) },
        };
        Job { file: order, work, order, left: 1.0 }
    };
    let devices = devices.split(' ').enumerate().map(|(number, kind)| device(kind, number));
    let mut roster = Roster::new(devices.collect(), sharing, Pairing::Auto);
    roster.set_waiting(jobs.iter().enumerate().map(job).collect());
    let mut placements = forecast::play(roster, |job| format!("{:06}", job.file));
    placements.sort_by(|a, b| a.file.cmp(&b.file));
    placements
}

fn firsts(placements: &[Placed]) -> Vec<&str> {
    placements.iter().map(|placed| placed.devices.first().map_or("none", String::as_str)).collect()
}

#[test]
fn cards_that_are_alike_keep_the_files_order() {
    let placed = place("h100 h100", Sharing::Off, &[TF, LL, TF, LL]);
    assert_eq!(firsts(&placed), ["h1000", "h1001", "h1000", "h1000"]);
    assert!(placed.iter().all(|placed| placed.reason == Reason::InOrder.words()));
    assert!(placed.is_sorted_by(|a, b| a.start_seconds <= b.start_seconds));
    // 147,000,011 iterations of 134 µs.
    assert_eq!(placed[1].finish_seconds.map(f64::round), Some(19_698.0));
}

#[test]
fn tests_go_to_data_centre_cards_and_factoring_to_geforce_cards() {
    let placed = place("geforce h100 geforce h100", Sharing::Off, &[TF, TF, TF, LL, LL, LL]);
    assert_eq!(firsts(&placed), ["geforce0", "geforce2", "geforce0", "h1001", "h1003", "h1001"]);
    assert_eq!(placed[3].reason, Reason::StrongAtTests.words());
}

#[test]
fn a_slow_card_takes_a_test_only_from_a_long_queue() {
    let on_geforce = |count| {
        let placed = place("h100 geforce", Sharing::Off, &vec![LL; count]);
        firsts(&placed).into_iter().filter(|&name| name == "geforce1").count()
    };
    // It is 10.8 times as slow.
    assert_eq!([on_geforce(1), on_geforce(10), on_geforce(12), on_geforce(100)], [0, 0, 1, 8]);
}

#[test]
fn a_job_goes_only_where_it_fits() {
    assert_eq!(firsts(&place("small h100", Sharing::Off, &["999999937", LL])), ["h1001", "small0"]);
    let placed = place("small", Sharing::Off, &["999999937", LL]);
    assert_eq!((firsts(&placed), placed[0].finish_seconds), (vec!["none", "small0"], None));
}

#[test]
fn a_lone_search_is_split_over_every_device() {
    let placed = &place("h100 geforce cpu", Sharing::Auto, &[TF])[0];
    assert_eq!(placed.devices, ["h1000", "geforce1", "cpu2"]);
    // PrimeNet credits it with 56.1 GHz-days.
    let seconds = 56.15 * 86_400.0 / (22_500.0 + 13_700.0 + 80.0);
    assert!((placed.finish_seconds.unwrap() / seconds - 1.0).abs() < 0.001, "{placed:?}");
}

#[test]
fn a_card_is_shared_unless_that_is_off_or_gains_nothing() {
    let is_shared = |devices, sharing, jobs| {
        place(devices, sharing, jobs).iter().all(|placed| placed.start_seconds == Some(0.0))
    };
    assert!(
        is_shared("h100", Sharing::Auto, &[LL, TF]) && is_shared("h100", Sharing::Auto, &[TF, LL])
    );
    assert!(is_shared("geforce", Sharing::Fixed(Share::HALF), &[LL, TF]));
    assert!(!is_shared("h100", Sharing::Off, &[LL, TF]));
    assert!(!is_shared("geforce", Sharing::Auto, &[LL, TF]));
    assert!(!is_shared("h100", Sharing::Auto, &["756839", TF]));
    assert!(!is_shared("cpu", Sharing::Fixed(Share::HALF), &[LL, TF]));
}

#[test]
fn two_tests_share_a_card_where_that_gains_and_no_other_card_would_be_left_idle() {
    let reasons = |devices, jobs: &[&str]| -> Vec<bool> {
        let placed = place(devices, Sharing::Off, jobs);
        placed.iter().map(|placed| placed.reason == Reason::Pairing.words()).collect()
    };
    assert_eq!(reasons("h100", &[SHORT_LL; 2]), [false, true]);
    assert_eq!(reasons("h100 cpu", &[SHORT_LL; 2]), [false, true]);
    assert_eq!(reasons("h100 h100", &[SHORT_LL; 4])[..3], [false, false, true]);
    assert_eq!(reasons("h100 h100", &[SHORT_LL; 3]), [false; 3]);
    assert_eq!(reasons("h100", &[LL; 2]), [false; 2]);
    assert_eq!(reasons("geforce", &[SHORT_LL; 2]), [false; 2]);
}

#[test]
fn pairs_of_tests_do_not_keep_a_search_waiting() {
    let placed = place("h100", Sharing::Off, &[SHORT_LL, "20996011", TF, SHORT_LL, SHORT_LL]);
    assert!(placed.is_sorted_by(|a, b| a.start_seconds <= b.start_seconds), "{placed:?}");
}
