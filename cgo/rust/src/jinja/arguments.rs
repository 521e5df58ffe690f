//! Arguments as Python passes them: each by position or by name.

use minijinja::value::{from_args, Kwargs};
use minijinja::{Error, ErrorKind, Value};

use super::invalid;

/// An argument that was left out is none.
pub fn bind<const N: usize>(args: &[Value], names: [&str; N]) -> Result<[Value; N], Error> {
    let (by_position, by_name): (&[Value], Kwargs) = from_args(args)?;
    if by_position.len() > N {
        return Err(ErrorKind::TooManyArguments.into());
    }
    let mut bound = names.map(|_| Value::from(()));
    for (i, name) in names.iter().enumerate() {
        if let Some(value) = by_position.get(i).cloned().or(by_name.get(name)?) {
            bound[i] = value;
        }
    }
    by_name.assert_all_used()?;
    Ok(bound)
}

pub fn text(value: &Value) -> Result<&str, Error> {
    value.as_str().ok_or_else(|| invalid(format!("want a string, got {}", value.kind())))
}

pub fn integer(value: &Value, default: i64) -> Result<i64, Error> {
    if value.is_none() {
        return Ok(default);
    }
    value.clone().try_into()
}
