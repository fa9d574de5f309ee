//! mfaktc's checkpoints, from which AutoPrimeNet also learns a job's progress. Each is one line:
//!
//! ```text
//! M<p> <lo> <hi> <classes> <version>: <last class> <factor count> [<factors> <ms>] <checksum>
//! ```
//!
//! mfakto's have no `M`, and two words for a version.

use std::ops::Range;
use std::time::Duration;

use crc::{Algorithm, CRC_32_CKSUM, Crc};
use minim_mersenne::Exponent;

/// The checksum of releases up to 0.23, and of CUDALucas. Later ones use zlib's.
pub(crate) const OLD_CRC: Crc<u32> = Crc::<u32>::new(&Algorithm { xorout: 0, ..CRC_32_CKSUM });

/// The version word of the lines that minim writes.
const OWN_VERSION: &str = "minim";

/// A stage's progress: its classes are done in ascending order, up to `last_class`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub exponent: Exponent,
    pub bits: Range<u32>,
    /// The divisors found so far. They are unverified, and need not be prime or within the stage.
    pub divisors: Vec<u128>,
    pub elapsed: Duration,
    modulus: u32,
    last_class: u32,
}

impl Checkpoint {
    /// No checkpoint is longer.
    pub const MAX_BYTES: u64 = 4 << 10;

    /// The progress of a stage whose classes, of k mod 4620, are done up to `last_class`.
    pub fn new(exponent: Exponent, bits: Range<u32>, last_class: u32) -> Self {
        let (divisors, elapsed) = (Vec::new(), Duration::ZERO);
        Self { exponent, bits, divisors, elapsed, modulus: 4620, last_class }
    }

    /// The name that mfakto and releases up to 0.23 use, which AutoPrimeNet reads whatever the stage.
    pub fn plain_name(exponent: Exponent) -> String {
        format!("M{exponent}.ckp")
    }

    /// The names that later releases use for a stage.
    pub fn stage_names(exponent: Exponent, bits: &Range<u32>) -> [String; 2] {
        [4620, 420].map(|modulus| format!("M{exponent}_{}-{}_{modulus}.ckp", bits.start, bits.end))
    }

    /// Whether minim wrote `text`. Its classes end in any order, so that line tells only how many.
    pub fn is_ours(text: &[u8]) -> bool {
        let head = text.split(|&byte| byte == b':').next().unwrap_or_default();
        head.ends_with(format!(" {OWN_VERSION}").as_bytes())
    }

    /// Whether `text` claims to be of this stage. It may yet be damaged.
    pub fn is_of(text: &[u8], exponent: Exponent, bits: &Range<u32>) -> bool {
        let start = format!("{exponent} {} {} ", bits.start, bits.end);
        text.strip_prefix(b"M").unwrap_or(text).starts_with(start.as_bytes())
    }

    /// Reads a checkpoint of release 0.21, 0.23 or 0.24, or one of mfakto's, or says why it cannot be used.
    pub fn parse(text: &[u8]) -> Result<Self, &'static str> {
        let line = str::from_utf8(text).unwrap_or_default().trim_end();
        let (covered, checksum) = line.rsplit_once(' ').unwrap_or_default();
        let sums = [crc32fast::hash(covered.as_bytes()), OLD_CRC.checksum(covered.as_bytes())];
        if !u32::from_str_radix(checksum, 16).is_ok_and(|checksum| sums.contains(&checksum)) {
            return Err("its checksum does not match");
        }
        match Self::parse_fields(covered) {
            Some((checkpoint, count)) if count == checkpoint.divisors.len() => Ok(checkpoint),
            Some(_) => Err("it counts factors that it does not name"),
            None => Err("it is not laid out as mfaktc's are"),
        }
    }

    /// The checkpoint, and how many factors it claims.
    fn parse_fields(covered: &str) -> Option<(Self, usize)> {
        let (stage, progress) = covered.split_once(": ")?;
        let [stage, progress] = [stage, progress].map(|it| it.split(' ').collect::<Vec<_>>());
        let ([p, low, high, modulus], _version) = stage.split_first_chunk()?;
        let ([last_class, count], rest) = progress.split_first_chunk()?;
        let (list, milliseconds) = match rest {
            [] => ("0", 0),
            [list, milliseconds] => (*list, milliseconds.parse().ok()?),
            _ => return None,
        };
        let divisors = list.split(',').filter(|&divisor| divisor != "0");
        let checkpoint = Self {
            exponent: Exponent::parse(p, Exponent::LIMIT).ok()?,
            bits: low.parse().ok()?..high.parse().ok()?,
            divisors: divisors.map(|q| q.trim_matches('"').parse().ok()).collect::<Option<_>>()?,
            elapsed: Duration::from_millis(milliseconds),
            modulus: modulus.parse().ok().filter(|modulus| matches!(modulus, 420 | 4620))?,
            last_class: last_class.parse().ok()?,
        };
        (checkpoint.last_class < checkpoint.modulus).then_some((checkpoint, count.parse().ok()?))
    }

    /// Whether the class k ≡ `class` mod 4620 is done.
    pub fn covers(&self, class: u32) -> bool {
        class % self.modulus <= self.last_class
    }

    /// The line in the layout of release 0.24, under minim's name. It has no ending.
    pub fn to_line(&self) -> String {
        let Self { exponent, bits, modulus, last_class, .. } = self;
        let list: Vec<String> = self.divisors.iter().map(u128::to_string).collect();
        let covered = format!(
            "M{exponent} {} {} {modulus} {OWN_VERSION}: {last_class} {} {} {}",
            bits.start,
            bits.end,
            list.len(),
            if list.is_empty() { "0".into() } else { list.join(",") },
            self.elapsed.as_millis()
        );
        format!("{covered} {:08X}", crc32fast::hash(covered.as_bytes()))
    }

    /// The line in mfakto's layout, less its factors. mfakto resumes a line of any version, and would
    /// miss the classes that ours has left open, so this one has no checksum.
    pub fn to_mfakto_line(&self) -> String {
        let Self { exponent, bits: Range { start, end }, modulus, last_class, .. } = self;
        let time = self.elapsed.as_millis();
        format!(
            "{exponent} {start} {end} {modulus} mfakto {OWN_VERSION}: {last_class} 0 0 {time} 00000000"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEW: &str = "M3973942477 71 75 4620 0.24: 2672 1 9004600206082654665209 9452 66F0BDA4";

    fn parse(text: &str) -> Result<Checkpoint, &'static str> {
        Checkpoint::parse(text.as_bytes())
    }

    #[test]
    fn reads_each_release() {
        let mut expected = Checkpoint::new(Exponent::new(3_973_942_477).unwrap(), 71..75, 2672);
        expected.divisors = vec![9_004_600_206_082_654_665_209];
        expected.elapsed = Duration::from_millis(9452);
        let quoted =
            r#"M3973942477 71 75 4620 0.23.6: 2672 1 "9004600206082654665209" 9452 41C637BB"#;
        assert_eq!(parse(quoted), Ok(expected.clone()));
        assert_eq!(parse(NEW), Ok(expected.clone()));
        assert!(expected.covers(2672) && !expected.covers(2673));
        assert_eq!(
            parse("M130000001 74 75 4620 0.21: 2304 0 0E70A8C5"),
            Ok(Checkpoint::new(Exponent::new(130_000_001).unwrap(), 74..75, 2304))
        );
    }

    #[test]
    fn any_changed_or_missing_byte_is_refused() {
        for index in 0..NEW.len() {
            let mut changed = NEW.as_bytes().to_vec();
            changed[index] ^= 1;
            assert!(
                Checkpoint::parse(&changed).is_err() && parse(&NEW[..index]).is_err(),
                "{index}"
            );
        }
    }

    #[test]
    fn a_factor_that_is_counted_but_not_named_spoils_the_checkpoint() {
        let covered = "M130000001 74 75 4620 0.21: 2304 1";
        let line = format!("{covered} {:08X}", OLD_CRC.checksum(covered.as_bytes()));
        assert_eq!(parse(&line), Err("it counts factors that it does not name"));
    }

    #[test]
    fn our_line_differs_from_mfaktcs_only_in_its_name() {
        let line = parse(NEW).unwrap().to_line();
        assert!(line.starts_with(&NEW[..NEW.len() - 8].replace("0.24", "minim")), "{line}");
        assert_eq!(parse(&line), parse(NEW));
        assert!(Checkpoint::is_ours(line.as_bytes()) && !Checkpoint::is_ours(NEW.as_bytes()));
    }
}
