//! The everyday flags of mfaktc, CUDALucas and PRPLL, as ours. docs/switching.md maps the rest.

use std::ffi::OsString;

/// Each flag of theirs, with our command or flag. Whatever follows it keeps its meaning.
const TABLE: [(&str, &str); 17] = [
    ("-tf", "tf"),
    ("-ll", "ll"),
    ("-LL", "ll"),
    ("-prp", "prp"),
    ("-PRP", "prp"),
    ("-verify", "verify"),
    ("-dir", "--dir"),
    ("-device", "--device"),
    ("-user", "--user"),
    ("-cpu", "--computer"),
    ("-results", "--results"),
    ("-iters", "--iterations"),
    ("-proof", "--proof-power"),
    ("-f", "--fft"),
    ("-fft", "--fft"),
    ("-polite", "--polite"),
    ("-version", "--version"),
];

/// `arguments`, of which the first names the program, in our own words. A flag that stands for a
/// command may stand anywhere, and is dropped if that command `is_implied` or has been given.
pub(crate) fn translate(
    arguments: impl Iterator<Item = OsString>,
    is_implied: impl Fn(&str) -> bool,
) -> Vec<OsString> {
    let (mut arguments, mut ours) = (arguments.peekable(), Vec::new());
    ours.extend(arguments.next());
    while let Some(argument) = arguments.next_if(|argument| argument != "--") {
        match TABLE.iter().find(|(theirs, _)| argument == *theirs) {
            None => ours.push(argument),
            // CUDALucas follows this one with a count of iterations, of which 0 means never.
            Some((_, "--polite")) => {
                let count = arguments
                    .next_if(|next| next.to_str().is_some_and(|next| next.parse::<u32>().is_ok()));
                ours.push(format!("--polite={}", count.is_none_or(|count| count != "0")).into());
            }
            Some((_, flag)) if flag.starts_with('-') => ours.push(flag.into()),
            Some((_, command)) if is_implied(command) || ours[1..].contains(&command.into()) => {}
            Some((_, command)) => ours.insert(1, command.into()),
        }
    }
    ours.extend(arguments);
    ours
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn their_command_lines_become_ours() {
        for (theirs, ours) in [
            ("minim -d 1 -tf 67 1 30", "minim tf -d 1 67 1 30"),
            ("minim tf -tf 67 1 30", "minim tf 67 1 30"),
            ("minim -user me -prp 127 -proof 3", "minim prp --user me 127 --proof-power 3"),
            ("minim ll -polite 50 -f 4K 9973", "minim ll --polite=true --fft 4K 9973"),
            ("minim ll -polite 0 -- -fft", "minim ll --polite=false -- -fft"),
        ] {
            let translated = translate(theirs.split(' ').map(OsString::from), |_| false);
            assert_eq!(translated.join(" ".as_ref()), ours);
        }
    }
}
