//! A table of links, with a row and a column for each GPU.

use std::fmt::Display;

use crate::model::{check_gpu_count, ordered_pairs};
use crate::{Link, LinkKind};

/// A link's kind, and its count of NVLinks.
pub(super) type Cell = (LinkKind, u16);

/// A line that is not blank.
pub(super) struct Line<'a> {
    number: usize,
    pub(super) words: Vec<&'a str>,
}

/// How a tool writes its cells.
pub(super) struct Notation {
    /// The cell on the diagonal.
    pub(super) itself: &'static str,
    pub(super) examples: &'static str,
    pub(super) parse: fn(&str) -> Option<Cell>,
}

pub(super) struct Table<'a> {
    /// Each GPU's index, with its row.
    pub(super) rows: Vec<(usize, &'a Line<'a>)>,
    pub(super) links: Vec<Link>,
}

impl<'a> Line<'a> {
    pub(super) fn all(text: &'a str) -> Vec<Self> {
        (1..)
            .zip(text.lines())
            .map(|(number, line)| Self { number, words: line.split_whitespace().collect() })
            .filter(|line| !line.words.is_empty())
            .collect()
    }

    /// The same line, with each word split by `split`.
    pub(super) fn split_words(&self, split: fn(&str) -> Vec<&str>) -> Self {
        Self { number: self.number, words: self.words.iter().copied().flat_map(split).collect() }
    }

    /// The GPU that its first word names.
    pub(super) fn gpu(&self) -> Option<usize> {
        self.words[0].strip_prefix("GPU")?.parse().ok()
    }

    pub(super) fn text(&self) -> String {
        self.words.join(" ")
    }

    pub(super) fn error(&self, problem: impl Display) -> String {
        format!("line {}: {problem}", self.number)
    }
}

impl<'a> Table<'a> {
    /// Reads the table whose first row is `lines[first]`.
    pub(super) fn read(
        lines: &'a [Line<'a>],
        first: usize,
        notation: &Notation,
    ) -> Result<Self, String> {
        let header = first.checked_sub(1).map(|above| lines[above].text()).unwrap_or_default();
        let indices: Vec<usize> = header.split("GPU").skip(1).filter_map(leading_number).collect();
        if indices.is_empty() {
            let number = lines[first].number;
            return Err(format!("the header that names the GPUs is missing above line {number}"));
        }
        check_gpu_count(indices.len())?;
        if !indices.is_sorted_by(|a, b| a < b) {
            return Err(lines[first - 1].error("the GPUs are out of order"));
        }

        let (mut rows, mut cells) = (Vec::new(), Vec::new());
        for (position, &index) in indices.iter().enumerate() {
            let row = lines.get(first + position).filter(|line| line.gpu() == Some(index));
            let row =
                row.ok_or_else(|| format!("the row of GPU{index} is missing or out of place"))?;
            cells.push(notation.cells(row, &indices).map_err(|problem| row.error(problem))?);
            rows.push((index, row));
        }
        let link = |(a, b): (usize, usize)| {
            let (from, to, (kind, count)) = (indices[a], indices[b], cells[a][b]);
            if cells[b][a] != (kind, count) {
                return Err(format!("the rows of GPU{from} and GPU{to} disagree about their link"));
            }
            Ok(Link { from, to, kind, nvlinks: Some(count), nvswitch: None, p2p: None })
        };
        Ok(Self { links: ordered_pairs(rows.len()).map(link).collect::<Result<_, _>>()?, rows })
    }
}

impl Notation {
    /// The cells of `row` that stand under the GPUs with these `indices`.
    fn cells(&self, row: &Line, indices: &[usize]) -> Result<Vec<Cell>, String> {
        let cell = |(column, &index): (usize, &usize)| {
            let word = row.words.get(1 + column);
            let word = word.ok_or_else(|| format!("the link to GPU{index} is missing"))?;
            let (cell, expected) = match row.gpu() == Some(index) {
                true => ((*word == self.itself).then_some((LinkKind::Unknown, 0)), self.itself),
                false => ((self.parse)(word), self.examples),
            };
            cell.ok_or_else(|| format!("{word:?} stands under GPU{index}, not {expected}"))
        };
        indices.iter().enumerate().map(cell).collect()
    }
}

pub(super) fn leading_number(text: &str) -> Option<usize> {
    text.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}
