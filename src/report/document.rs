//! A report made of headings, sentences, tables and charts. It is written once, and shown as text
//! in the terminal or as one self-contained HTML page.

use std::fmt::{self, Display};

use askama::Template;

use super::chart::Chart;

/// A table of text. A column is aligned right, unless its heading starts with `<`.
#[derive(Clone)]
pub(crate) struct Table {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

pub(super) type Cells<'a, T> = &'a dyn Fn(&T) -> Option<String>;

impl Table {
    pub fn of(headings: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let headings = headings.iter().map(|heading| heading.as_ref().to_owned()).collect();
        Self { headings, rows: rows.into_iter().collect() }
    }

    /// A row for each item. A column that has no cell for the first item is left out.
    pub(super) fn by_columns<T>(items: &[T], columns: &[(&str, Cells<T>)]) -> Self {
        let shown =
            Vec::from_iter(columns.iter().filter(|it| items.first().and_then(it.1).is_some()));
        let row = |item| shown.iter().map(|it| it.1(item).unwrap_or_default()).collect();
        Self::of(&Vec::from_iter(shown.iter().map(|it| it.0)), items.iter().map(row))
    }

    /// Each heading without its mark of alignment, and its cells' class in the stylesheet.
    pub(super) fn columns(&self) -> Vec<(&str, &'static str)> {
        self.headings
            .iter()
            .map(|it| it.strip_prefix('<').map_or((it.as_str(), "number"), |text| (text, "text")))
            .collect()
    }
}

/// Aligned columns for the terminal.
impl Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let columns = self.columns();
        let head: Vec<String> = columns.iter().map(|column| column.0.to_owned()).collect();
        let rows = || [&head].into_iter().chain(&self.rows);
        let width = |at: usize| rows().map(|row| row[at].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..columns.len()).map(width).collect();
        rows().try_for_each(|row| {
            let cells = row.iter().zip(&widths).zip(&columns).map(|((cell, &width), column)| {
                if column.1 == "text" {
                    format!("{cell:<width$}")
                } else {
                    format!("{cell:>width$}")
                }
            });
            writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())
        })
    }
}

/// A user's name as a table's heading, where a leading `<` would be taken for the mark of alignment.
pub(super) fn verbatim(name: &str) -> String {
    if name.starts_with('<') { format!("<{name}") } else { name.to_owned() }
}

/// A part of a document. Hints, settings, folds and charts show only on the page.
pub(super) enum Block {
    Heading(String),
    Subheading(String),
    Text(String),
    /// A paragraph in bold, for the answer to the user's question.
    Answer(String),
    List(Vec<String>),
    Table(Table),
    /// Small print that says how to read a table or chart.
    Hint(String),
    /// A hint that ends in the key to the shades of availability.
    AvailabilityKey(String),
    /// A hint of some opening words, and then keys with their values.
    Settings(String, Vec<(String, String)>),
    /// The blocks up to the next `FoldEnd` fold away under this summary. The flag says whether they
    /// start unfolded.
    Fold(String, bool),
    FoldEnd,
    /// A chart of the page's width.
    Wide(Chart),
    /// Small charts side by side.
    Panels(Vec<Chart>),
}

#[derive(Template)]
#[template(path = "document.html")]
pub(crate) struct Document {
    title: String,
    pub(super) blocks: Vec<Block>,
}

impl Document {
    pub(super) fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    /// Adds any block. The commonest kinds have methods of their own.
    pub(super) fn push(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub(super) fn heading(&mut self, text: impl Into<String>) {
        self.push(Block::Heading(text.into()));
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.push(Block::Text(text.into()));
    }

    pub(super) fn hint(&mut self, text: impl Into<String>) {
        self.push(Block::Hint(text.into()));
    }

    pub(super) fn table(
        &mut self,
        headings: &[impl AsRef<str>],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        self.push(Block::Table(Table::of(headings, rows)));
    }

    pub(super) fn wide(&mut self, chart: Chart) {
        self.push(Block::Wide(chart));
    }

    pub(super) fn panels(&mut self, charts: impl IntoIterator<Item = Chart>) {
        self.push(Block::Panels(charts.into_iter().collect()));
    }

    pub fn html(&self) -> Vec<u8> {
        self.to_string().into_bytes()
    }

    /// The document for the terminal.
    pub fn text(&self) -> String {
        let block = |block: &Block| match block {
            Block::Heading(text) | Block::Subheading(text) => format!("\n{text}\n"),
            Block::Text(text) | Block::Answer(text) => format!("{text}\n"),
            Block::List(items) => items.iter().map(|item| format!("{item}\n")).collect(),
            Block::Table(table) => table.to_string(),
            _ => String::new(),
        };
        format!("{}\n{}", self.title, self.blocks.iter().map(block).collect::<String>())
    }
}
