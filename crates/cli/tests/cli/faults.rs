//! Injected faults are caught and undone.

use serde_json::json;

use crate::support::*;

#[test]
fn each_fault_is_undone_wherever_it_falls() {
    for (p, status) in [(2203, "prime"), (2207, "composite")] {
        let last = p - 2;
        for kind in ["flip", "zero", "nan", "unseen"] {
            for iteration in [0, 1, 1000, last - 100, last - 1, last] {
                // Zeroing the last residue of a prime changes nothing.
                let errors = u64::from((kind, status, iteration) != ("zero", "prime", last));
                let outcome =
                    Folder::new().ll(&format!("{p} --inject-fault {kind}@{iteration}")).outcome();
                assert_eq!(
                    fields(&outcome, &["status", "res64", "errors"]),
                    json!([status, gmp_res64(p, last), errors]),
                    "{kind}@{iteration}"
                );
            }
        }
    }
}

#[test]
fn a_flip_is_one_that_the_check_can_see_even_where_symbols_are_often_zero() {
    let outcome = Folder::new().ll("131 --inject-fault flip@65").outcome();
    assert_fields(&outcome, json!({ "res64": gmp_res64(131, 129), "errors": 1 }));
}

#[test]
fn each_check_catches_the_flip_that_is_meant_for_it() {
    let ran = Folder::new().ll("9973 --inject-fault unseen@5000");
    ran.assert_said("by iteration 5001, the carry checksum failed");
    assert_fields(&ran.outcome()["error_counts"], json!({ "checksum": 1, "jacobi": 0 }));
    let outcome = Folder::new().ll("9973 --inject-fault flip@5000").outcome();
    assert_fields(&outcome["error_counts"], json!({ "checksum": null, "jacobi": 1 }));

    let outcome = Folder::new().minim("prp 9973 --inject-fault unseen@5000").outcome();
    assert_fields(&outcome["error_counts"], json!({ "checksum": null, "gerbicz": 1 }));
    assert_eq!(outcome["res64"], "36ea61ae9ebcde07");
}

#[test]
fn the_selftest_names_the_iteration_that_went_wrong() {
    let ran = Folder::new().minim("selftest --phase ll-l2 --duration 1ms --inject-fault unseen@41");
    assert_eq!(ran.status, Some(1));
    assert!(ran.stdout.contains("the carry checksum failed, at iteration 42"), "{ran:?}");
}

#[test]
fn a_rehearsal_that_stops_early_is_checked_too() {
    for fault in ["flip@300", "zero@500", "nan@500", "unseen@500"] {
        let outcome =
            Folder::new().ll(&format!("9973 --iterations 500 --inject-fault {fault}")).outcome();
        assert_eq!(
            fields(&outcome, &["status", "res64", "errors"]),
            json!(["partial", gmp_res64(9973, 500), 1]),
            "{fault}"
        );
    }
}

#[test]
fn a_rehearsal_leaves_the_folder_alone() {
    let folder = Folder::new();
    folder.ll("9973 --iterations 500").outcome();
    let before = folder.files("");
    let outcome = folder.ll("9973 --inject-fault flip@100 --fresh --save-every 0s").outcome();
    assert_fields(&outcome, json!({ "resumed_from": 0, "res64": "18157db4bc99e72a" }));
    assert_eq!(folder.files(""), before);
}
