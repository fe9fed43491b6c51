//! Bulk results as two columns: all the strings end to end, and the numbers, among them each string's length.
//! Slicing those in JS is several times faster than making objects through N-API or JSON.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};

use super::JsText;

/// A new block starts past this many units, so one non-ASCII name widens only its own block.
const BLOCK_UNITS: usize = 256 * 1024;
/// Says that a number follows as two words.
pub const WIDE: u32 = u32::MAX;
/// A sliced string, and its share of the object and list that hold it.
const HEAP_PER_STRING: usize = 80;

#[derive(Default)]
pub struct Rows {
    pub blocks: Vec<JsText>,
    pub numbers: Vec<u32>,
    strings: usize,
}

impl Rows {
    /// One string, which needs no length.
    pub(super) fn single(text: JsText) -> Self {
        Self { blocks: vec![text], ..Self::default() }
    }

    pub fn number(&mut self, number: u64) {
        match u32::try_from(number) {
            Ok(small) if small != WIDE => self.numbers.push(small),
            _ => self.numbers.extend([WIDE, (number >> 32) as u32, number as u32]),
        }
    }

    /// Puts the number of items before them.
    pub fn counted(mut self, items: u64) -> Self {
        self.numbers.insert(0, items as u32);
        self
    }

    pub fn text(&mut self, text: &str) {
        self.joined(&[text]);
    }

    /// One string made of `parts`.
    pub fn joined(&mut self, parts: &[&str]) {
        let len: usize = parts.iter().map(|part| part.len()).sum();
        if len > 0 && self.blocks.last().is_none_or(|block| block.units() + len > BLOCK_UNITS) {
            self.blocks.push(JsText::with_capacity(if self.blocks.is_empty() { len } else { len.max(BLOCK_UNITS) }));
        }
        let units = self.blocks.last_mut().map_or(0, |block| {
            let start = block.units();
            parts.iter().for_each(|part| block.push(part));
            block.units() - start
        });
        self.number(units as u64);
        self.strings += 1;
    }

    /// About what the result will take on the JS heap.
    pub fn heap_cost(&self) -> usize {
        Self::cost_of(self.strings, self.blocks.iter().map(JsText::memory).sum())
    }

    pub fn cost_of(strings: usize, text_bytes: usize) -> usize {
        strings * HEAP_PER_STRING + text_bytes
    }
}

/// A list in an answer's fields that is sent as rows. In the JSON it is empty, and the shim fills it.
pub struct InRows<Item>(PhantomData<Item>);

impl<Item> Default for InRows<Item> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<Item> Serialize for InRows<Item> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq([(); 0])
    }
}

impl<Item: JsonSchema> JsonSchema for InRows<Item> {
    fn schema_name() -> Cow<'static, str> {
        Vec::<Item>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<Item>::json_schema(generator)
    }
}
