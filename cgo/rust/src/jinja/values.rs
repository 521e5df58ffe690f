//! Template values of bounded depth.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Object, ObjectRepr, ValueKind};
use minijinja::{Error, State, Value};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::invalid;
use super::list::MutableList;
use crate::Failure;

const MAX_DEPTH: usize = 1024;

pub fn check_depth(depth: usize) -> Result<(), Error> {
    if depth > MAX_DEPTH {
        return Err(invalid(format!("a value is nested more than {MAX_DEPTH} levels deep")));
    }
    Ok(())
}

/// An integer beyond 128 bits. Python keeps all of its digits.
#[derive(Debug)]
struct BigInt(String);

impl Object for BigInt {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Reads JSON as Python's `json.loads` does: keys keep their order, and a
/// number is a float only if it has a fraction or an exponent.
pub fn from_json(raw: &RawValue, depth: usize) -> Result<Value, Failure> {
    check_depth(depth)?;
    let text = raw.get();
    Ok(match text.as_bytes()[0] {
        b'{' => {
            let members = serde_json::Deserializer::from_str(text).deserialize_map(Members)?;
            let members = members.into_iter().map(|(key, raw)| Ok((key, from_json(raw, depth + 1)?)));
            Value::from_pairs(members.collect::<Result<Vec<_>, Failure>>()?)
        }
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            items.into_iter().map(|raw| from_json(raw, depth + 1)).collect::<Result<_, _>>()?
        }
        b'"' => serde_json::from_str::<String>(text)?.into(),
        b'n' => ().into(),
        b't' => true.into(),
        b'f' => false.into(),
        _ if text.contains(['.', 'e', 'E']) => text.parse::<f64>()?.into(),
        _ => match (text.parse::<i64>(), text.parse::<i128>()) {
            (Ok(n), _) => n.into(),
            (_, Ok(n)) => n.into(),
            _ => Value::from_object(BigInt(text.into())),
        },
    })
}

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// Copies `value` into plain lists and maps, which refer to nothing else.
pub fn plain_copy(state: &State, value: &Value, depth: usize) -> Result<Value, Error> {
    check_depth(depth)?;
    state.consume_fuel(1)?;
    let copy = |v: &Value| plain_copy(state, v, depth + 1);
    match value.kind() {
        _ if depth == 0 && value.downcast_object_ref::<MutableList>().is_some() => Ok(value.clone()),
        ValueKind::Seq | ValueKind::Iterable => value.try_iter()?.map(|v| copy(&v)).collect(),
        ValueKind::Map => {
            let pairs = value.try_iter()?.map(|key| Ok((copy(&key)?, copy(&value.get_item(&key)?)?)));
            Ok(Value::from_pairs(pairs.collect::<Result<Vec<_>, Error>>()?))
        }
        _ => Ok(value.clone()),
    }
}
