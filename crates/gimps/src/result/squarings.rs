//! The result lines of LL, PRP and certification. Like PRPLL's they have no checksum, whose layout
//! is known only for a shift of 0.

use std::time::SystemTime;

use minim_mersenne::{Exponent, Res64};
use serde::Serialize;
use serde_json::{Value, json};

use super::origin::{Author, Origin, ResultLine};

/// How a run of squarings went.
#[derive(Clone, Copy, Debug, Default)]
pub struct Squarings {
    /// The FFT length, in words.
    pub fft_length: u32,
    pub shift: u64,
    pub roundoff_errors: u32,
    pub jacobi_errors: u32,
    pub checksum_errors: u32,
    pub gerbicz_errors: u32,
    pub zeroed_errors: u32,
    pub invalid_errors: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Line<'a, T> {
    exponent: Exponent,
    worktype: &'static str,
    #[serde(flatten)]
    findings: T,
    shift_count: u64,
    fft_length: u32,
    error_code: String,
    errors: Value,
    #[serde(flatten)]
    origin: Origin<'a>,
}

impl Squarings {
    /// The line with the keys of `findings`, and the counts `errors`.
    fn line(
        self,
        exponent: Exponent,
        worktype: &'static str,
        findings: impl Serialize,
        errors: Value,
        origin: Origin,
    ) -> String {
        let line = Line {
            exponent,
            worktype,
            findings,
            shift_count: self.shift,
            fft_length: self.fft_length,
            error_code: format!("{:08X}", self.error_code()),
            errors,
            origin,
        };
        serde_json::to_string(&line).expect("a result is plain data")
    }

    /// Prime95's saturating counters and flags. The first is for its own check by sums of FFT data.
    fn error_code(self) -> u32 {
        self.checksum_errors.min(15)
            | self.jacobi_errors.min(15) << 4
            | self.roundoff_errors.min(63) << 8
            | self.zeroed_errors.min(1) << 14
            | self.invalid_errors.min(15) << 16
            | self.gerbicz_errors.min(15) << 20
    }
}

#[derive(Clone, Debug)]
pub struct LlResult {
    pub exponent: Exponent,
    /// The final residue, or `None` for a prime.
    pub res64: Option<Res64>,
    pub squarings: Squarings,
}

#[derive(Serialize)]
struct LlFindings {
    status: &'static str,
    res64: Res64,
}

impl ResultLine for LlResult {
    fn to_line(&self, author: &Author, finished: SystemTime) -> String {
        let Self { exponent, res64, squarings } = *self;
        let status = if res64.is_some() { "C" } else { "P" };
        let findings = LlFindings { status, res64: res64.unwrap_or(Res64(0)) };
        let mut errors =
            json!({ "Roundoff": squarings.roundoff_errors, "Jacobi": squarings.jacobi_errors });
        if squarings.checksum_errors > 0 {
            errors["Checksum"] = squarings.checksum_errors.into();
        }
        squarings.line(exponent, "LL", findings, errors, Origin::new("", author, finished))
    }
}

/// A finished PRP test to base 3.
#[derive(Clone, Debug)]
pub struct PrpResult {
    pub exponent: Exponent,
    /// Whether the number, or what the known factors leave of it, is a probable prime.
    pub is_probable_prime: bool,
    /// PrimeNet's name for the power of 3 that is reported.
    pub residue_type: u32,
    /// The low bits of that.
    pub res64: Res64,
    /// Its low 2048 bits.
    pub res2048: Option<String>,
    /// Decimal and ascending.
    pub known_factors: Vec<String>,
    /// The proof's power, and the MD5 of its file.
    pub proof: Option<(u32, String)>,
    pub squarings: Squarings,
}

#[derive(Clone, Debug)]
pub struct CertResult {
    pub exponent: Exponent,
    /// How many squarings were asked for.
    pub count: u64,
    /// The hash of their result.
    pub sha3_hash: String,
    pub squarings: Squarings,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct PrpFindings<'a> {
    status: &'static str,
    res64: Res64,
    #[serde(skip_serializing_if = "Option::is_none")]
    res2048: Option<&'a str>,
    residue_type: u32,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    known_factors: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<Value>,
}

impl ResultLine for PrpResult {
    fn to_line(&self, author: &Author, finished: SystemTime) -> String {
        let proof =
            |(power, md5): &_| json!({ "version": 2, "power": power, "hashsize": 64, "md5": md5 });
        let findings = PrpFindings {
            status: if self.is_probable_prime { "P" } else { "C" },
            res64: self.res64,
            res2048: self.res2048.as_deref(),
            residue_type: self.residue_type,
            known_factors: &self.known_factors,
            proof: self.proof.as_ref().map(proof),
        };
        let errors = json!({ "gerbicz": self.squarings.gerbicz_errors });
        let origin = Origin::new("", author, finished);
        self.squarings.line(self.exponent, "PRP-3", findings, errors, origin)
    }
}

impl ResultLine for CertResult {
    fn to_line(&self, author: &Author, finished: SystemTime) -> String {
        let findings = json!({ "sha3-hash": self.sha3_hash, "squarings": self.count });
        let errors = json!({ "gerbicz": self.squarings.gerbicz_errors });
        let origin = Origin::new("", author, finished);
        self.squarings.line(self.exponent, "Cert", findings, errors, origin)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn parsed(result: &LlResult, author: &Author) -> Value {
        let line =
            result.to_line(author, SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_323_045));
        assert_eq!(line.lines().count(), 1);
        serde_json::from_str(&line).unwrap()
    }

    fn m9973() -> LlResult {
        LlResult {
            exponent: Exponent::new(9973).unwrap(),
            res64: Some(Res64(0x1815_7db4_bc99_e72a)),
            squarings: Squarings { fft_length: 1024, ..Squarings::default() },
        }
    }

    #[test]
    fn a_line_has_the_keys_that_autoprimenet_needs() {
        let expected = json!({
            "exponent": 9973, "worktype": "LL", "status": "C", "res64": "18157db4bc99e72a",
            "shift-count": 0, "fft-length": 1024, "error-code": "00000000",
            "errors": {"Roundoff": 0, "Jacobi": 0},
            "program": {"name": "minim", "version": env!("CARGO_PKG_VERSION")},
            "timestamp": "2026-01-02 03:04:05",
            "os": {"os": "Linux", "architecture": std::env::consts::ARCH},
        });
        assert_eq!(parsed(&m9973(), &Author::default()), expected);
    }

    #[test]
    fn error_counters_saturate_in_their_own_bits() {
        let squarings = Squarings {
            jacobi_errors: 99,
            roundoff_errors: 2,
            zeroed_errors: 3,
            invalid_errors: 1,
            checksum_errors: 17,
            ..Squarings::default()
        };
        let result = LlResult { squarings, ..m9973() };
        let line = parsed(&result, &Author::default());
        assert_eq!(line["error-code"], "000142FF");
        assert_eq!(line["errors"], json!({ "Roundoff": 2, "Jacobi": 99, "Checksum": 17 }));
    }

    #[test]
    fn a_users_text_stays_text() {
        let name = "Zoë\", \"status\":\"P\"\n";
        let line = parsed(&m9973(), &Author { user: Some(name.into()), ..Author::default() });
        assert_eq!((&line["user"], &line["status"]), (&json!(name), &json!("C")));
    }
}
