//! Writes the portable features in another language, by working them out with symbols for numbers.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

use crate::selector::portable::{self, Field, Inputs, List, Number, Reduction};

/// The operators of [`Number`].
#[derive(Debug, Clone, Copy)]
pub(super) enum Operation {
    Add,
    Sub,
    Mul,
    Div,
    AtMost,
    AtLeast,
    Logarithm,
    Root,
    Whole,
    IfPositive,
}

/// Each method writes one step of [`Inputs`], and returns the name of its result.
pub(super) trait Language {
    fn field(&mut self, field: Field) -> String;
    fn constant(&mut self, value: f64) -> String;
    fn length(&mut self, list: List) -> String;
    fn summary(&mut self) -> [String; 4];
    fn item(&mut self, list: List, index: &str) -> String;
    fn apply(&mut self, operation: Operation, operands: &[&str]) -> String;
    /// Returns the index. The steps up to the loop's end work out so many terms.
    fn begin_loop(&mut self, count: &str, terms: usize) -> String;
    fn end_loop(&mut self, terms: &[(Reduction, String)]) -> Vec<String>;
}

/// Writes the steps, and returns the name of each feature's result.
pub(super) fn write_features(language: &mut dyn Language) -> Vec<String> {
    let writer = Writer { language: RefCell::new(language), names: RefCell::default() };
    let mut results = Vec::new();
    portable::features(&&writer, |_, value| results.push(value.name()));
    results
}

struct Writer<'l> {
    language: RefCell<&'l mut dyn Language>,
    names: RefCell<Vec<String>>,
}

#[derive(Clone, Copy)]
struct Symbol<'w, 'l> {
    writer: &'w Writer<'l>,
    number: usize,
}

impl<'l> Writer<'l> {
    fn symbol(&self, name: String) -> Symbol<'_, 'l> {
        self.names.borrow_mut().push(name);
        Symbol { writer: self, number: self.names.borrow().len() - 1 }
    }
}

impl Symbol<'_, '_> {
    fn name(self) -> String {
        self.writer.names.borrow()[self.number].clone()
    }

    fn apply(self, operation: Operation, others: &[Self]) -> Self {
        let names = Vec::from_iter([self].iter().chain(others).map(|it| it.name()));
        let operands = Vec::from_iter(names.iter().map(String::as_str));
        self.writer.symbol(self.writer.language.borrow_mut().apply(operation, &operands))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Symbol<'_, '_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.apply(Operation::$name, &[other])
            }
        }

        impl $name<f64> for Symbol<'_, '_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.apply(Operation::$name, &[self.writer.constant(other)])
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Number for Symbol<'_, '_> {
    fn at_most(self, other: Self) -> Self {
        self.apply(Operation::AtMost, &[other])
    }

    fn at_least(self, other: Self) -> Self {
        self.apply(Operation::AtLeast, &[other])
    }

    fn logarithm(self) -> Self {
        self.apply(Operation::Logarithm, &[])
    }

    fn root(self) -> Self {
        self.apply(Operation::Root, &[])
    }

    fn whole(self) -> Self {
        self.apply(Operation::Whole, &[])
    }

    fn if_positive(self, then: Self, otherwise: Self) -> Self {
        self.apply(Operation::IfPositive, &[then, otherwise])
    }
}

impl<'w, 'l> Inputs for &'w Writer<'l> {
    type Number = Symbol<'w, 'l>;

    fn field(&self, field: Field) -> Self::Number {
        self.symbol(self.language.borrow_mut().field(field))
    }

    fn constant(&self, value: f64) -> Self::Number {
        self.symbol(self.language.borrow_mut().constant(value))
    }

    fn length(&self, list: List) -> Self::Number {
        self.symbol(self.language.borrow_mut().length(list))
    }

    fn summary(&self) -> [Self::Number; 4] {
        self.language.borrow_mut().summary().map(|name| self.symbol(name))
    }

    fn item(&self, list: List, index: Self::Number) -> Self::Number {
        self.symbol(self.language.borrow_mut().item(list, &index.name()))
    }

    fn reduce<const N: usize>(
        &self,
        count: Self::Number,
        reductions: [Reduction; N],
        terms: impl Fn(Self::Number) -> [Self::Number; N],
    ) -> [Self::Number; N] {
        let index = self.symbol(self.language.borrow_mut().begin_loop(&count.name(), N));
        let terms = Vec::from_iter(reductions.into_iter().zip(terms(index).map(Symbol::name)));
        let results = self.language.borrow_mut().end_loop(&terms);
        std::array::from_fn(|at| self.symbol(results[at].clone()))
    }
}
