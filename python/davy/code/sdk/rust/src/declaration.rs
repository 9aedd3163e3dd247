//! Spells out a function's declaration while it is being compiled.

use crate::batch::Type;
use crate::calls::Signature;

/// Text such as `davy scalar plus(bigint,bigint) bigint`.
pub struct Declaration {
    text: [u8; 4096],
    length: usize,
}

impl Declaration {
    pub const fn new(start: &str, signature: &Signature) -> Self {
        let mut this = Self { text: [0; 4096], length: 0 };
        this.add(start);
        this.add("(");
        let mut place = 0;
        while place < signature.arguments.len() {
            this.add(if place > 0 { "," } else { "" });
            this.add(if signature.grouped { "array<" } else { "" });
            this.add_type(&signature.arguments[place]);
            this.add(if signature.grouped { ">" } else { "" });
            place += 1;
        }
        this.add(") ");
        this.add_type(&signature.result);
        this
    }

    /// With a terminating zero.
    pub const fn size(&self) -> usize {
        self.length + 1
    }

    pub const fn bytes<const SIZE: usize>(&self) -> [u8; SIZE] {
        *self.text.first_chunk().expect("the declaration is too long")
    }

    const fn add_type(&mut self, of: &Type) {
        match of {
            Type::Fixed(name, _) | Type::Bytes(name) => self.add(name),
            Type::Array(element) => {
                self.add("array<");
                self.add_type(element);
                self.add(">");
            }
            Type::Struct(fields) => {
                self.add("struct<");
                let mut place = 0;
                while place < fields.len() {
                    self.add(if place > 0 { ",`" } else { "`" });
                    let ([b'r', b'#', name @ ..] | name) = fields[place].0.as_bytes();
                    self.add_bytes(name);
                    self.add("`:");
                    self.add_type(&fields[place].1);
                    place += 1;
                }
                self.add(">");
            }
        }
    }

    const fn add(&mut self, text: &str) {
        self.add_bytes(text.as_bytes());
    }

    const fn add_bytes(&mut self, mut bytes: &[u8]) {
        while let [first, rest @ ..] = bytes {
            assert!(self.length < self.text.len(), "the declaration is too long");
            self.text[self.length] = *first;
            self.length += 1;
            bytes = rest;
        }
    }
}
