//! XML as a flat list of elements. No entity is expanded, and nothing is fetched.

use std::error::Error as _;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::disk::input::line_at;
use crate::error::{Error, Result, quoted, refuse};

/// Names are in lower case.
#[derive(Debug)]
pub(super) struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    pub text: String,
    pub offset: usize,
    pub parent: Option<usize>,
}

impl Element {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|it| it.0 == key).map(|it| it.1.as_str())
    }

    pub fn need(&self, key: &str) -> Result<&str> {
        self.get(key).ok_or_else(|| Error::input(format!("the attribute {key} is missing; add it")))
    }

    pub fn read<T>(&self, key: &str, read: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose().map_err(|error| error.at(key))
    }
}

fn element(tag: &BytesStart, offset: usize, parent: Option<usize>) -> quick_xml::Result<Element> {
    let mut attributes = Vec::new();
    for attribute in tag.attributes() {
        let attribute = attribute?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
        attributes.push((attribute.key.0.to_lowercase(), value.into_owned()));
    }
    Ok(Element {
        name: tag.name().0.to_lowercase(),
        attributes,
        text: String::new(),
        offset,
        parent,
    })
}

/// The elements in the order of their start tags.
pub(super) fn parse(text: &str) -> Result<Vec<Element>> {
    let mut reader = Reader::from_str(text);
    let (mut elements, mut open) = (Vec::<Element>::new(), Vec::<usize>::new());
    loop {
        let offset = reader.buffer_position() as usize;
        let invalid = |cause: &dyn std::fmt::Display| {
            Error::input(format!("this is not plain, valid XML: {cause}"))
                .at_line(line_at(text, offset))
        };
        let broken = |error: quick_xml::Error| invalid(error.source().unwrap_or(&error));
        let event = reader.read_event().map_err(broken)?;
        match (&event, open.last().copied()) {
            (Event::Start(tag) | Event::Empty(tag), parent) => {
                open.extend(matches!(event, Event::Start(_)).then_some(elements.len()));
                elements.push(element(tag, offset, parent).map_err(broken)?);
            }
            (Event::End(_), _) => drop(open.pop()),
            (Event::Text(part), Some(inside)) => elements[inside].text += &part.xml10_content(),
            (Event::CData(part), Some(inside)) => elements[inside].text += &part.xml10_content(),
            (Event::GeneralRef(_), _) => {
                return Err(invalid(&"entities are not expanded; write the text out"));
            }
            (Event::Eof, Some(inside)) => {
                return Err(invalid(&format!("it ends inside <{}>", elements[inside].name)));
            }
            (Event::Eof, None) => break,
            _ => {}
        }
    }
    if elements.first().is_none_or(|root| root.name != "platform") {
        refuse!("this is not a SimGrid platform, whose outermost element is <platform>");
    }
    Ok(elements)
}

/// The numbers of a list such as `1-29,58`.
pub(super) fn radical(text: &str) -> Result<Vec<std::ops::Range<u64>>> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        match [first, last].map(|number| number.trim().parse::<u32>().map(u64::from)) {
            [Ok(first), Ok(last)] => Ok(first..first.max(last + 1)),
            _ => refuse!("the radical {} is not a number or a range such as 1-29", quoted(part)),
        }
    };
    text.split(',').map(range).collect()
}
