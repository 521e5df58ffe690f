//! Values spelled as Python spells them: `str` and `json.dumps`.

use std::fmt::Write;

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, State, Value};

use super::invalid;
use super::values::check_depth;

pub fn str(state: &State, value: &Value) -> Result<String, Error> {
    match value.kind() {
        ValueKind::String | ValueKind::Undefined => Ok(value.as_str().unwrap_or_default().into()),
        _ => Writer::new(state, false).finish(value),
    }
}

/// transformers' `tojson`, which escapes no HTML and takes `json.dumps`' options.
pub fn tojson(state: &State, value: &Value, ensure_ascii: Option<Value>, options: Kwargs) -> Result<String, Error> {
    let mut writer = Writer::new(state, true);
    let flag = |name| options.get::<Option<Value>>(name).map(|v| v.is_some_and(|v| v.is_true()));
    writer.ensure_ascii = flag("ensure_ascii")? || ensure_ascii.is_some_and(|v| v.is_true());
    writer.sort_keys = flag("sort_keys")?;
    if let Some(indent) = options.get::<Option<Value>>("indent")? {
        let spaces = " ".repeat(indent.as_usize().unwrap_or(0).min(1024));
        writer.indent = Some(indent.as_str().map_or(spaces, String::from));
        writer.comma = ",".into();
    }
    if let Some(separators) = options.get::<Option<Value>>("separators")? {
        writer.comma = separators.get_item_by_index(0)?.to_string();
        writer.colon = separators.get_item_by_index(1)?.to_string();
    }
    options.assert_all_used()?;
    writer.finish(value)
}

/// Writes `json.dumps`' spelling or `repr`'s, which share their layout.
struct Writer<'a, 'b, 'c> {
    state: &'a State<'b, 'c>,
    json: bool,
    ensure_ascii: bool,
    sort_keys: bool,
    indent: Option<String>,
    comma: String,
    colon: String,
    out: String,
    /// How much of `out` has been paid for in fuel.
    paid: usize,
}

impl<'a, 'b, 'c> Writer<'a, 'b, 'c> {
    fn new(state: &'a State<'b, 'c>, json: bool) -> Self {
        let (comma, colon, out) = (", ".into(), ": ".into(), String::new());
        Writer { state, json, ensure_ascii: false, sort_keys: false, indent: None, comma, colon, out, paid: 0 }
    }

    fn finish(mut self, value: &Value) -> Result<String, Error> {
        self.value(value, 0)?;
        Ok(self.out)
    }

    fn pay(&mut self) -> Result<(), Error> {
        let bytes = self.out.len() - std::mem::replace(&mut self.paid, self.out.len());
        self.state.consume_fuel(1 + bytes as u64 / 64)
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        check_depth(depth)?;
        self.pay()?;
        match value.kind() {
            ValueKind::Undefined if self.json => return Err(invalid("an undefined value is not JSON")),
            ValueKind::None if self.json => self.out.push_str("null"),
            ValueKind::Bool if self.json => write!(self.out, "{}", value.is_true())?,
            ValueKind::Number if !value.is_integer() => self.out += &float(value.clone().try_into()?, self.json),
            ValueKind::String => self.string(value.as_str().unwrap_or_default())?,
            ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => self.container(value, depth)?,
            _ => write!(self.out, "{value}")?,
        }
        Ok(())
    }

    fn container(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        let map = value.kind() == ValueKind::Map;
        let tuple = value.is_tuple() && !self.json;
        let mut items: Box<dyn Iterator<Item = Value>> = Box::new(value.try_iter()?);
        if map && self.sort_keys {
            let mut keys: Vec<_> = items.collect();
            keys.sort();
            items = Box::new(keys.into_iter());
        }
        let brackets = if map {
            "{}"
        } else if tuple {
            "()"
        } else {
            "[]"
        };
        self.out += &brackets[..1];
        let mut count = 0;
        for item in items {
            if count > 0 {
                self.out += &self.comma;
            }
            count += 1;
            self.new_line(depth + 1)?;
            if map && self.json && item.as_str().is_none() {
                self.string(&Writer::new(self.state, true).finish(&item)?)?;
            } else {
                self.value(&item, depth + 1)?;
            }
            if map {
                self.out += &self.colon;
                self.value(&value.get_item(&item)?, depth + 1)?;
            }
        }
        if count > 0 {
            self.new_line(depth)?;
        }
        if tuple && count == 1 {
            self.out.push(',');
        }
        self.out += &brackets[1..];
        Ok(())
    }

    fn new_line(&mut self, depth: usize) -> Result<(), Error> {
        if let Some(indent) = &self.indent {
            self.state.consume_fuel((indent.len() * depth / 64) as u64)?;
            self.out.push('\n');
            self.out += &indent.repeat(depth);
        }
        Ok(())
    }

    fn string(&mut self, text: &str) -> std::fmt::Result {
        let double = self.json || (text.contains('\'') && !text.contains('"'));
        let quote = if double { '"' } else { '\'' };
        let out = &mut self.out;
        out.push(quote);
        for c in text.chars() {
            match c {
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                '\x08' if self.json => out.push_str("\\b"),
                '\x0c' if self.json => out.push_str("\\f"),
                _ if c == '\\' || c == quote => write!(out, "\\{c}")?,
                _ if self.json && (c < ' ' || (self.ensure_ascii && c > '~')) => {
                    for unit in c.encode_utf16(&mut [0; 2]) {
                        write!(out, "\\u{unit:04x}")?;
                    }
                }
                _ if self.json || printable(c) => out.push(c),
                '\0'..='\u{ff}' => write!(out, "\\x{:02x}", c as u32)?,
                '\u{100}'..='\u{ffff}' => write!(out, "\\u{:04x}", c as u32)?,
                _ => write!(out, "\\U{:08x}", c as u32)?,
            }
        }
        out.push(quote);
        Ok(())
    }
}

/// Python's `str.isprintable`. Rust's `escape_debug` uses the same rule, but
/// also escapes quotes, and a combining mark that comes first.
fn printable(c: char) -> bool {
    matches!(c, ' '..='~') || format!("a{c}").escape_debug().count() == 2
}

/// The shortest spelling that reads back, with an exponent below 1e-4 and from 1e16.
fn float(x: f64, json: bool) -> String {
    if !x.is_finite() {
        let text = x.to_string();
        return if json { text.replace("inf", "Infinity") } else { text.to_lowercase() };
    }
    let text = format!("{x:?}");
    match text.split_once('e').and_then(|(digits, e)| Some((digits, e.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text,
    }
}
