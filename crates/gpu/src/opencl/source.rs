//! A kernel's source as one text. Drivers look for headers on disk, and ours are embedded.

use minim_kernels::{HEADERS, Source};

/// `source` with each header in place of its first `#include`. A log keeps the files' line numbers.
pub(super) fn with_headers(source: &Source) -> String {
    let mut text = String::new();
    append(source, &mut Vec::new(), &mut text);
    text
}

fn append(source: &Source, included: &mut Vec<&'static str>, text: &mut String) {
    if included.contains(&source.path) {
        return;
    }
    included.push(source.path);
    let mark = |line_number: usize| format!("#line {line_number} \"{}\"\n", source.path);
    *text += &mark(1);
    for (line, next_number) in source.text.lines().zip(2..) {
        let path = line.strip_prefix("#include ").map(|quoted| quoted.trim_matches('"'));
        match HEADERS.iter().find(|header| Some(header.path) == path) {
            Some(header) => {
                append(header.opencl.unwrap_or(header), included, text);
                *text += &mark(next_number);
            }
            None if line == "#pragma once" => text.push('\n'),
            None => text.extend([line, "\n"]),
        }
    }
}
