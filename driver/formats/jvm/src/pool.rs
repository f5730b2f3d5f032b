//! A class's constant pool, as text.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use noak::MStr;
use noak::error::DecodeError;
use noak::reader::cpool::{self, ConstantPool, Index, Item};
use noak::reader::{Attribute, AttributeContent, DecodeMany};
use quad_ir::Const;

use crate::damage::{Result, refuse};

/// A small class can mention a long name thousands of times, so the text that is taken from its pool is
/// limited to a mebibyte and this many times its size.
const TEXT_PER_BYTE: usize = 64;

/// Reads a constant pool.
pub struct Pool<'c, 'a> {
    entries: &'c ConstantPool<'a>,
    text_budget: Cell<usize>,
}

/// A reference to a field or a method.
pub struct Member<'a> {
    /// The class that it is looked for in, with dots.
    pub class: String,
    pub name: Cow<'a, str>,
    pub descriptor: Cow<'a, str>,
}

impl fmt::Display for Member<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let descriptor = if self.descriptor.starts_with('(') { &self.descriptor } else { "" };
        write!(f, "{}.{}{descriptor}", self.class, self.name)
    }
}

impl<'c, 'a> Pool<'c, 'a> {
    pub fn new(class: &'c noak::reader::Class<'a>) -> Pool<'c, 'a> {
        Pool {
            entries: class.pool(),
            text_budget: Cell::new((1 << 20) + TEXT_PER_BYTE * class.buffer_size()),
        }
    }

    pub fn item(&self, index: u16) -> Result<&'c Item<'a>> {
        Ok(self.entries.get(Index::new(index)?)?)
    }

    /// The constant at `index`, if it is a number.
    pub fn number(&self, index: u16) -> Option<Const> {
        Some(match self.item(index).ok()? {
            Item::Integer(number) => Const::int(number.value),
            Item::Long(number) => Const::long(number.value),
            Item::Float(number) => Const::float(number.value),
            Item::Double(number) => Const::double(number.value),
            _ => return None,
        })
    }

    /// The names of the classes that it mentions, with slashes.
    pub fn class_names(&self) -> impl Iterator<Item = &'a MStr> {
        let names = self
            .entries
            .iter()
            .filter_map(|it| if let Item::Class(class) = it { Some(class.name) } else { None });
        names.filter_map(|name| self.entries.retrieve(name).ok())
    }

    /// A string as the class holds it, which may be with unpaired surrogates.
    pub fn raw_text(&self, index: Index<cpool::Utf8<'a>>) -> Result<&'a MStr> {
        let text = self.entries.retrieve(index)?;
        let Some(rest) = self.text_budget.get().checked_sub(text.len()) else {
            refuse!("its names and strings expand to over {TEXT_PER_BYTE} times its size")
        };
        self.text_budget.set(rest);
        Ok(text)
    }

    pub fn text(&self, index: Index<cpool::Utf8<'a>>) -> Result<Cow<'a, str>> {
        let text = self.raw_text(index)?;
        Ok(text.to_str().map_or_else(|| text.chars_lossy().collect(), Cow::Borrowed))
    }

    /// The name of a class, with dots.
    pub fn class(&self, index: Index<cpool::Class<'a>>) -> Result<String> {
        Ok(self.text(self.entries.get(index)?.name)?.replace('/', "."))
    }

    /// A name and its descriptor.
    pub fn name_and_type(&self, index: Index<cpool::NameAndType<'a>>) -> Result<[Cow<'a, str>; 2]> {
        let entry = self.entries.get(index)?;
        Ok([self.text(entry.name)?, self.text(entry.descriptor)?])
    }

    pub fn member(&self, index: u16) -> Result<Member<'a>> {
        let (Item::FieldRef(cpool::FieldRef { class, name_and_type })
        | Item::MethodRef(cpool::MethodRef { class, name_and_type })
        | Item::InterfaceMethodRef(cpool::InterfaceMethodRef { class, name_and_type })) = self.item(index)?
        else {
            refuse!("constant {index} is not a field or a method")
        };
        let [name, descriptor] = self.name_and_type(*name_and_type)?;
        Ok(Member { class: self.class(*class)?, name, descriptor })
    }

    /// A loadable constant, for people to read.
    pub fn describe(&self, index: u16) -> Result<String> {
        Ok(match self.item(index)? {
            Item::Integer(number) => number.value.to_string(),
            Item::Long(number) => number.value.to_string(),
            Item::Float(number) => format!("{:?}", number.value),
            Item::Double(number) => format!("{:?}", number.value),
            Item::String(string) => self.text(string.string)?.into_owned(),
            Item::Class(class) => self.text(class.name)?.replace('/', "."),
            Item::MethodType(ty) => self.text(ty.descriptor)?.into_owned(),
            Item::MethodHandle(handle) => self.member(handle.reference.as_u16())?.to_string(),
            Item::Dynamic(dynamic) => self.name_and_type(dynamic.name_and_type)?.join(":"),
            _ => refuse!("constant {index} cannot be loaded"),
        })
    }

    /// The attributes called `name`. No others are looked into.
    pub fn attributes(
        &self,
        all: DecodeMany<'a, Attribute<'a>, u16>,
        name: &str,
    ) -> Result<Vec<Attribute<'a>>> {
        let mut found = Vec::new();
        for attribute in all {
            let attribute = attribute?;
            if self.entries.retrieve(attribute.name())?.as_bytes() == name.as_bytes() {
                found.push(attribute);
            }
        }
        Ok(found)
    }

    /// The contents of an attribute, which is of the kind `T`.
    pub fn decode<T>(&self, attribute: &Attribute<'a>) -> Result<T>
    where
        T: TryFrom<AttributeContent<'a>, Error = DecodeError>,
    {
        Ok(attribute.read_content(self.entries)?.try_into()?)
    }
}
