//! Operators that mean more in Python than in minijinja, which has no hook for
//! them. Their instructions are replaced by calls, which take the same operands.

use std::sync::LazyLock;

use minijinja::machinery::{Instruction, Instructions};
use minijinja::value::ValueKind;
use minijinja::{context, Environment, Error, Expression, State, Value};

use super::list::MutableList;
use super::{filters, python};

/// The functions have names that no template can spell.
pub fn add_to(env: &mut Environment) {
    env.add_function("~", |state: &State, a: &Value, b: &Value| -> Result<String, Error> {
        Ok(python::str(state, a)? + &python::str(state, b)?)
    });
    env.add_function("+", add);
    env.add_function("%", remainder);
    env.add_function("[]", || Value::from_object(MutableList::default()));
}

pub fn patch(code: &mut Instructions) {
    let any = |wanted: fn(&Instruction) -> bool| (0..).map_while(|i| code.get(i)).any(wanted);
    let has_markup = any(|i| matches!(i, Instruction::ApplyFilter("safe" | "e" | "escape" | "forceescape", ..)));
    let changes_lists = any(|i| matches!(i, Instruction::CallMethod("append" | "extend" | "pop", _)));
    for i in 0.. {
        let Some(instruction) = code.get_mut(i) else { break };
        *instruction = match instruction {
            Instruction::StringConcat => Instruction::CallFunction("~", Some(2)),
            Instruction::Rem => Instruction::CallFunction("%", Some(2)),
            Instruction::Add if has_markup => Instruction::CallFunction("+", Some(2)),
            Instruction::LoadConst(v) if changes_lists && is_empty_list(v) => Instruction::CallFunction("[]", Some(0)),
            _ => continue,
        };
    }
}

fn is_empty_list(value: &Value) -> bool {
    value.kind() == ValueKind::Seq && !value.is_tuple() && value.len() == Some(0)
}

/// Holds minijinja's own operators, which it does not export.
static PLAIN: LazyLock<Environment> = LazyLock::new(|| {
    let mut env = Environment::new();
    env.set_debug(false);
    env.set_fuel(Some(10_000_000));
    env
});
static ADD: LazyLock<Expression> = LazyLock::new(|| PLAIN.compile_expression("a + b").expect("it is valid"));
static REMAINDER: LazyLock<Expression> = LazyLock::new(|| PLAIN.compile_expression("a % b").expect("it is valid"));

/// Text that passed `|safe` escapes what is added to it, even without autoescaping.
fn add(state: &State, a: &Value, b: &Value) -> Result<Value, Error> {
    match (a.as_str(), b.as_str()) {
        (Some(_), Some(_)) if a.is_safe() || b.is_safe() => {
            Ok(Value::from_safe_string(format!("{}{}", filters::escape(state, a)?, filters::escape(state, b)?)))
        }
        (Some(a), Some(b)) => Ok([a, b].concat().into()),
        _ => ADD.eval(context! { a => a.clone(), b => b.clone() }),
    }
}

/// On text, `%` formats: `"%s-%d" % (name, 7)`.
fn remainder(state: &mut State, a: &Value, b: &Value) -> Result<Value, Error> {
    let Some(format) = a.as_str() else { return REMAINDER.eval(context! { a => a.clone(), b => b.clone() }) };
    let mut args = vec![a.clone()];
    for value in if b.is_tuple() { b.try_iter()?.collect() } else { vec![b.clone()] } {
        args.push(match value.kind() {
            ValueKind::Map if format.contains("%(") => value,
            ValueKind::Map | ValueKind::Seq | ValueKind::Iterable => python::str(state, &value)?.into(),
            _ => value,
        });
    }
    state.apply_filter("format", &args)
}
