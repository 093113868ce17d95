//! A call's keywords, each as a list of texts.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use loopcast::Result;
use pyo3::prelude::*;

use crate::error::invalid;

#[derive(FromPyObject)]
pub struct Keys(pub BTreeMap<String, Vec<String>>);

impl Keys {
    pub fn texts(&mut self, key: &str) -> Vec<String> {
        self.0.remove(key).unwrap_or_default()
    }

    pub fn list<T: FromStr<Err: Display>>(&mut self, key: &str) -> Result<Vec<T>> {
        let parse = |text: String| {
            text.parse()
                .map_err(|why| invalid(format!("{text:?} cannot be used: {why}")).of_setting(key))
        };
        self.texts(key).into_iter().map(parse).collect()
    }

    pub fn take<T: FromStr<Err: Display>>(&mut self, key: &str) -> Result<Option<T>> {
        let mut all = self.list(key)?;
        if all.len() > 1 {
            Err(invalid("give one value, not several").of_setting(key))
        } else {
            Ok(all.pop())
        }
    }

    /// Changes a setting if the keyword is given.
    pub fn set<T: FromStr<Err: Display>>(&mut self, key: &str, setting: &mut T) -> Result<()> {
        self.take(key)?.into_iter().for_each(|value| *setting = value);
        Ok(())
    }

    pub fn flag(&mut self, key: &str) -> Result<bool> {
        Ok(self.take(key)? == Some(true))
    }

    pub fn seed(&mut self) -> Result<u64> {
        Ok(self.take("seed")?.unwrap_or(1))
    }

    pub fn choices<T: Copy>(&mut self, key: &str, options: &[(&str, T)]) -> Result<Vec<T>> {
        self.texts(key).iter().map(|text| choose(key, text, options)).collect()
    }

    pub fn choice<T: Copy>(&mut self, key: &str, options: &[(&str, T)]) -> Result<Option<T>> {
        self.take::<String>(key)?.map(|text| choose(key, &text, options)).transpose()
    }

    /// Those that have not been taken.
    pub fn rest(self) -> impl Iterator<Item = (String, Vec<String>)> {
        self.0.into_iter()
    }

    /// Refuses any that has not been taken.
    pub fn finish(self, why: &str) -> Result<()> {
        self.rest().next().map_or(Ok(()), |(key, _)| Err(invalid(why).of_setting(&key)))
    }
}

pub fn choose<T: Copy>(key: &str, text: &str, options: &[(&str, T)]) -> Result<T> {
    options.iter().find(|it| it.0.eq_ignore_ascii_case(text)).map(|it| it.1).ok_or_else(|| {
        let names = Vec::from_iter(options.iter().map(|it| it.0)).join(", ");
        invalid(format!("{text:?} is none of {names}")).of_setting(key)
    })
}
