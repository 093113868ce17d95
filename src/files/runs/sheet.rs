//! CSV in which no text can pass for a formula.

use super::Cell;
use crate::files::output::inert;

const IN_MEMORY: &str = "rows of one length can be written to memory";

pub(crate) struct Sheet(csv::Writer<Vec<u8>>);

impl Sheet {
    pub fn new<'a>(header: impl IntoIterator<Item = &'a str>) -> Self {
        let mut sheet = Self(csv::Writer::from_writer(Vec::new()));
        header.into_iter().for_each(|name| sheet.text(name));
        sheet.end_row();
        sheet
    }

    pub fn text(&mut self, text: &str) {
        self.0.write_field(&*inert(text)).expect(IN_MEMORY);
    }

    /// Writes a number as it is spelt. A leading minus sign needs no guard.
    pub fn numeral(&mut self, numeral: &str) {
        self.0.write_field(numeral).expect(IN_MEMORY);
    }

    pub fn cell(&mut self, cell: &Cell) {
        match cell {
            Cell::Text(text) => self.text(text),
            number => self.numeral(&number.to_string()),
        }
    }

    pub fn numbers(&mut self, numbers: impl IntoIterator<Item = f64>) {
        numbers.into_iter().for_each(|number| self.cell(&Cell::Number(number)));
    }

    pub fn end_row(&mut self) {
        self.0.write_record(None::<&[u8]>).expect(IN_MEMORY);
    }

    /// Hands over the rows so far, and goes on with none.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::replace(self, Self(csv::Writer::from_writer(Vec::new()))).finish()
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.into_inner().expect(IN_MEMORY)
    }
}
