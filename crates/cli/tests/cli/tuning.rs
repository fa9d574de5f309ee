//! `minim tune`, and the plot of `minim bench`, as far as they go without a card.

use crate::support::*;

#[test]
fn the_cpu_has_nothing_to_tune() {
    Folder::new().minim("tune 25056947").assert_refused(3, "nothing to tune");
}

#[test]
fn a_plot_has_a_line_for_each_test_that_was_timed() {
    let folder = Folder::new();
    let ran = folder.minim("bench 9973 44497 --prp --duration 50ms --plot speed.svg");
    assert_eq!(ran.status, Some(0), "{ran:?}");
    let svg = folder.read("speed.svg");
    assert!(svg.contains("minim on cpu, LL") && svg.contains("minim on cpu, PRP"), "{svg}");
    assert_eq!(svg.matches("<circle").count(), 4, "{svg}");
}

#[test]
fn a_plot_that_cannot_be_made_is_refused_before_any_timing() {
    let folder = Folder::new();
    folder.minim("bench 9973 --duration 1h --plot no/speed.svg").assert_refused(2, "no/speed.svg");
    folder.minim("bench --tf 67:28 --plot speed.svg").assert_refused(2, "name an exponent");
}
