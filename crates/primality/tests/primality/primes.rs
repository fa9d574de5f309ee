//! A prime leaves a checkpoint from shortly before its end, from which its verdict is found again.

use minim_job::{Pace, Stop};
use minim_mersenne::{Cofactor, Exponent};
use minim_primality::{Checkpoints, LucasLehmer, Prp, PrpFiles, Status, TestOptions, TestOutcome};

use crate::support::engine_for;

/// Runs `test` twice over the same files, for each of some Mersenne primes.
fn assert_confirmed(status: Status, test: impl Fn(Exponent, &std::path::Path) -> TestOutcome) {
    for p in [7, 89, 127, 2203] {
        let folder = tempfile::tempdir().unwrap();
        let [first, second] = [(); 2].map(|()| test(Exponent::new(p).unwrap(), folder.path()));
        assert_eq!([first.status, second.status], [status; 2]);
        let recomputed = second.iteration - second.resumed_from;
        assert!(second.resumed_from > 0 && (1..=100).contains(&recomputed), "{second:?}");
    }
}

#[test]
fn an_ll_test_recomputes_its_ending() {
    assert_confirmed(Status::Prime, |exponent, folder| {
        let (engine, saved) = (engine_for(exponent), Some(Checkpoints::new(folder.join("ll"))));
        let test = LucasLehmer::new(exponent, engine, TestOptions::default(), saved, &mut drop);
        minim_job::run(&mut test.unwrap(), Pace::default(), &Stop::default(), &mut drop).unwrap()
    });
}

#[test]
fn a_prp_test_recomputes_its_ending_and_still_has_its_residues() {
    assert_confirmed(Status::ProbablePrime, |exponent, folder| {
        let mut files = PrpFiles::new(folder.join("prp"));
        files.proof_power = Some(1);
        let (number, engine) = (Cofactor::whole(exponent), engine_for(exponent));
        let (options, pace, stop) = (TestOptions::default(), Pace::default(), Stop::default());
        let mut test = Prp::new(number, engine, options, Some(files), &mut drop).unwrap();
        let outcome = minim_job::run(&mut test, pace, &stop, &mut drop).unwrap();
        let outcome = test.prove(outcome, pace, &stop, &mut drop).unwrap();
        assert!(outcome.proof.is_some());
        outcome.test
    });
}
