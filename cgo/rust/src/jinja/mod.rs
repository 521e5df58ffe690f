//! minijinja, set up as transformers sets up Jinja2 for chat templates.

mod arguments;
mod filters;
mod list;
mod methods;
mod operators;
mod python;
mod rewrite;
mod values;

use std::fmt::Write;
use std::sync::Arc;

use minijinja::machinery::{eval, make_string_output, CompiledTemplate, TemplateConfig};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, State, Value};

use crate::{downcast, guard, panic_message, Bytes, Failure, Object, Outcome, Reply};

const NAME: &str = "template";

/// Room for the deepest recursion that `rewrite` and minijinja let through.
/// Pages that are never touched cost nothing.
const STACK_BYTES: usize = 64 << 20;

/// Runs `work` on a stack of known size: the caller's is whatever libc chose.
fn on_own_stack(work: impl FnOnce() -> Outcome + Send) -> Outcome {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        thread.join().unwrap_or_else(|p| Err(panic_message(p)))
    })
}

/// The code borrows from the source, so it stands first and is dropped first.
struct Template {
    code: CompiledTemplate<'static>,
    env: Environment<'static>,
    _source: String,
}

impl Template {
    fn compile(env: Environment<'static>, source: String) -> Result<Template, Error> {
        let config =
            TemplateConfig { syntax_config: env.syntax().clone(), default_auto_escape: Arc::new(|_| AutoEscape::None) };
        // SAFETY: the text is on the heap, never changes, and outlives the code.
        let text: &'static str = unsafe { &*std::ptr::from_ref(source.as_str()) };
        let mut code = CompiledTemplate::new(NAME, text, &config)?;
        code.blocks.values_mut().chain([&mut code.instructions]).for_each(operators::patch);
        Ok(Template { code, env, _source: source })
    }
}

#[no_mangle]
pub extern "C" fn tz_jinja_compile(source: Bytes) -> Reply {
    let source = source.get();
    guard(|| {
        on_own_stack(|| {
            let env = environment()?;
            let source = rewrite::rewrite(std::str::from_utf8(source)?, env.syntax()).map_err(describe)?;
            Ok((Some(Box::new(Template::compile(env, source).map_err(describe)?)), Vec::new()))
        })
    })
}

/// Renders with the members of the JSON object `variables`. `now` is the local
/// time for `strftime_now`, in seconds since 1970.
#[no_mangle]
pub extern "C" fn tz_jinja_render(handle: &Object, variables: Bytes, now: i64, fuel: u64, max_output: usize) -> Reply {
    let variables = variables.get();
    guard(|| {
        on_own_stack(|| {
            let Template { code, env, .. } = downcast(handle)?;
            let mut env = env.clone();
            env.set_fuel(Some(fuel));
            env.add_function("strftime_now", move |format: &str| strftime(now, format));
            let variables = values::from_json(serde_json::from_slice(variables)?, 0)?;
            let mut text = String::new();
            eval(
                &env,
                &code.instructions,
                variables,
                &code.blocks,
                &mut make_string_output(&mut text),
                AutoEscape::None,
            )
            .map_err(describe)?;
            if text.len() > max_output {
                return Err(Failure::Limit(format!("the output is larger than {} MiB", max_output >> 20)));
            }
            Ok((None, text.into_bytes()))
        })
    })
}

fn environment() -> Result<Environment<'static>, Error> {
    let mut env = Environment::new();
    env.set_debug(false);
    env.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    env.set_auto_escape_callback(|_| AutoEscape::None);
    env.set_unknown_method_callback(methods::call);
    env.set_formatter(|out, state, value| match value.as_str() {
        Some(text) => Ok(out.write_str(text)?),
        None => Ok(out.write_str(&python::str(state, value)?)?),
    });
    filters::add_to(&mut env);
    operators::add_to(&mut env);
    env.add_filter(rewrite::STORE_FILTER, |state: &State, value: &Value| values::plain_copy(state, value, 0));
    env.add_function("raise_exception", |message: &Value| -> Result<Value, Error> {
        Err(invalid(message.to_string()))
    });
    // Jinja2 asks only whether a value has a length and an index, or an iterator.
    env.add_test("sequence", |v: &Value| {
        matches!(v.kind(), ValueKind::Undefined | ValueKind::String | ValueKind::Seq | ValueKind::Map)
    });
    env.add_test("iterable", |v: &Value| !v.is_none() && v.try_iter().is_ok());
    Ok(env)
}

fn strftime(now: i64, format: &str) -> Result<String, Error> {
    let time = chrono::DateTime::from_timestamp(now, 0).ok_or_else(|| invalid("time out of range"))?;
    let mut text = String::new();
    write!(text, "{}", time.format(format)).map_err(|_| invalid("bad strftime format"))?;
    Ok(text)
}

fn invalid(detail: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail.into())
}

/// Gives the innermost cause of `err`, on one line.
fn describe(err: Error) -> Failure {
    let mut cause = &err;
    while let Some(inner) = std::error::Error::source(cause).and_then(|e| e.downcast_ref()) {
        cause = inner;
    }
    let what = match (cause.kind(), cause.detail()) {
        (ErrorKind::OutOfFuel, _) => {
            return Failure::Limit("too many steps or too much data; does a loop never end?".into())
        }
        (ErrorKind::InvalidOperation, Some(detail)) => detail.into(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    };
    let what = what.split_whitespace().collect::<Vec<_>>().join(" ");
    Failure::Error(match cause.line().or(err.line()) {
        Some(line) => format!("line {line}: {what}"),
        None => what,
    })
}
