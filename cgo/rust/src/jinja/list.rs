//! A list that a template may change in place. transformers forbids that, but
//! llama.cpp allows it, and templates written for it start from `[]`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::{from_args, Enumerator, Object, ObjectRepr};
use minijinja::{Error, ErrorKind, State, Value};

use super::invalid;
use super::values::plain_copy;

/// Holds plain copies only, so it cannot come to hold itself.
#[derive(Debug, Default)]
pub struct MutableList(Mutex<Vec<Value>>);

impl MutableList {
    fn items(&self) -> MutexGuard<'_, Vec<Value>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Object for MutableList {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, index: &Value) -> Option<Value> {
        self.items().get(index.as_usize()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.items().len())
    }

    fn call_method(self: &Arc<Self>, state: &mut State, method: &str, args: &[Value]) -> Result<Value, Error> {
        match method {
            "append" | "extend" => {
                let (value,): (&Value,) = from_args(args)?;
                let copy = plain_copy(state, value, 1)?;
                let added = if method == "append" { vec![copy] } else { copy.try_iter()?.collect() };
                self.items().extend(added);
                Ok(().into())
            }
            "pop" => {
                let (index,): (Option<isize>,) = from_args(args)?;
                let mut items = self.items();
                state.consume_fuel(items.len() as u64 / 64)?;
                let index = index.unwrap_or(-1);
                let at = if index < 0 { items.len().checked_add_signed(index) } else { Some(index as usize) };
                let at = at.filter(|at| *at < items.len()).ok_or_else(|| invalid("pop index out of range"))?;
                Ok(items.remove(at))
            }
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }
}
