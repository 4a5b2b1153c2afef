//! The Python literals that a header is made of, read in one pass and written as Python writes them.

use std::fmt;
use std::iter::Peekable;
use std::str::Chars;

/// Brackets may nest this deep, which allows records within records 31 deep.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    String(String),
    Integer(i128),
    Boolean(bool),
    Tuple(Vec<Value>),
    List(Vec<Value>),
    /// Alternating keys and values.
    Dict(Vec<Value>),
}

pub(super) enum Fault {
    Malformed,
    TooDeep,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Malformed => write!(f, "not a .npy file: its header is damaged"),
            Self::TooDeep => {
                write!(f, "the .npy header is past the limit of {MAX_DEPTH} nested brackets")
            }
        }
    }
}

impl Value {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let mut parser = Parser(text.chars().peekable());
        let value = parser.value(0)?;
        parser.peek().is_none().then_some(value).ok_or(Fault::Malformed)
    }

    pub fn as_string(&self) -> Option<&String> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_tuple(&self) -> Option<&[Self]> {
        if let Self::Tuple(items) = self { Some(items) } else { None }
    }

    /// A dictionary's value for `key`.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Dict(items) = self else { return None };
        let is_it = |[name, _]: &&[Self; 2]| name.as_string().is_some_and(|name| name == key);
        items.as_chunks().0.iter().find(is_it).map(|[_, value]| value)
    }
}

struct Parser<'a>(Peekable<Chars<'a>>);

impl Parser<'_> {
    /// The next character that is not a space.
    fn peek(&mut self) -> Option<char> {
        while self.0.next_if(|c| c.is_whitespace()).is_some() {}
        self.0.peek().copied()
    }

    fn takes(&mut self, wanted: char) -> bool {
        self.peek() == Some(wanted) && self.0.next().is_some()
    }

    fn value(&mut self, depth: usize) -> Result<Value, Fault> {
        if self.takes('(') {
            // Without a comma, parentheses only group a value and do not make a tuple.
            let (mut items, has_comma) = self.items(')', depth)?;
            return Ok(if items.len() == 1 && !has_comma {
                items.remove(0)
            } else {
                Value::Tuple(items)
            });
        } else if self.takes('[') {
            return Ok(Value::List(self.items(']', depth)?.0));
        } else if self.takes('{') {
            return Ok(Value::Dict(self.items('}', depth)?.0));
        }
        let is_in_word = |c: &char| c.is_ascii_alphanumeric() || "+-".contains(*c);
        let word: String = std::iter::from_fn(|| self.0.next_if(is_in_word)).collect();
        let value = match (&*word, self.0.next_if(|c| "'\"".contains(*c))) {
            ("" | "u", Some(quote)) => self.string(quote).map(Value::String),
            (_, Some(_)) => None,
            ("True" | "False", _) => Some(Value::Boolean(word == "True")),
            // Python 2 ends a long integer with L.
            _ => word.strip_suffix('L').unwrap_or(&word).parse().ok().map(Value::Integer),
        };
        value.ok_or(Fault::Malformed)
    }

    /// The items up to the bracket `close`, and whether a comma came after the last.
    fn items(&mut self, close: char, depth: usize) -> Result<(Vec<Value>, bool), Fault> {
        if depth == MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        let (mut items, mut has_comma) = (Vec::new(), true);
        while !self.takes(close) {
            has_comma.then_some(()).ok_or(Fault::Malformed)?;
            items.push(self.value(depth + 1)?);
            if close == '}' {
                self.takes(':').then_some(()).ok_or(Fault::Malformed)?;
                items.push(self.value(depth + 1)?);
            }
            has_comma = self.takes(',');
        }
        Ok((items, has_comma))
    }

    /// The rest of a string that began with `quote`, with the escapes that Python's `repr` writes.
    fn string(&mut self, quote: char) -> Option<String> {
        let mut text = String::new();
        loop {
            text.push(match self.0.next()? {
                end if end == quote => return Some(text),
                '\\' => match self.0.next()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'x' => self.code_point(2)?,
                    'u' => self.code_point(4)?,
                    'U' => self.code_point(8)?,
                    itself @ ('\\' | '\'' | '"') => itself,
                    _ => return None,
                },
                plain => plain,
            });
        }
    }

    fn code_point(&mut self, digits: usize) -> Option<char> {
        let hex: String = self.0.by_ref().take(digits).collect();
        char::from_u32(u32::from_str_radix(&hex, 16).ok()?)
    }
}

/// Writes the literal in ASCII only, which every version of the format can hold.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |items: &[Self]| Vec::from_iter(items.iter().map(Self::to_string)).join(", ");
        match self {
            Self::String(text) => {
                let escape = |c: char| match u32::from(c) {
                    _ if "\\'".contains(c) => format!("\\{c}"),
                    0x20..0x7f => c.into(),
                    code @ ..0x100 => format!("\\x{code:02x}"),
                    code @ ..0x1_0000 => format!("\\u{code:04x}"),
                    code => format!("\\U{code:08x}"),
                };
                write!(f, "'{}'", text.chars().map(escape).collect::<String>())
            }
            Self::Integer(number) => write!(f, "{number}"),
            Self::Boolean(is_true) => f.write_str(if *is_true { "True" } else { "False" }),
            Self::Tuple(items) if items.len() == 1 => write!(f, "({},)", items[0]),
            Self::Tuple(items) => write!(f, "({})", list(items)),
            Self::List(items) => write!(f, "[{}]", list(items)),
            Self::Dict(_) => f.write_str("{...}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_either_python_writes_is_read() {
        for (text, tidy) in [
            ("(2L, 3L)", "(2, 3)"),
            (" [ (u'a' , \"it's\",(7)), ] ", r"[('a', 'it\'s', 7)]"),
            (r"('\xe9時\n\U0001f600',)", r"('\xe9\u6642\x0a\U0001f600',)"),
        ] {
            assert_eq!(Value::parse(text).ok().unwrap().to_string(), tidy);
        }
        for text in ["", "(1 2)", "(,)", "{'a'}", "'open", "1.5", "[1]]", r"'\x'"] {
            assert!(matches!(Value::parse(text), Err(Fault::Malformed)), "{text}");
        }
    }

    #[test]
    fn nesting_has_a_limit() {
        let nested = |depth| Value::parse(&("[".repeat(depth) + &"]".repeat(depth)));
        assert!(nested(MAX_DEPTH).is_ok() && matches!(nested(1 << 20), Err(Fault::TooDeep)));
    }
}
