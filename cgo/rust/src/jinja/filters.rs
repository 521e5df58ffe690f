//! Jinja2's filters that minijinja lacks, or gives another meaning.

use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value};

use super::arguments::{bind, integer, text};
use super::{invalid, methods, python};

type TextFilter = fn(&State, &str, &[Value]) -> Result<String, Error>;

pub fn add_to(env: &mut Environment) {
    let text_filters: [(&str, TextFilter); 5] = [
        ("string", |_, s, args| bind(args, []).map(|_| s.into())),
        ("trim", |_, s, args| Ok(methods::strip(s, "strip", &bind(args, ["chars"])?[0])?.into())),
        ("center", |state, s, args| methods::pad(state, s, "center", integer(&bind(args, ["width"])?[0], 80)?, " ")),
        ("indent", indent),
        ("truncate", truncate),
    ];
    for (name, filter) in text_filters {
        env.add_filter(name, move |state: &State, value: &Value, args: Rest<ValueOrKwargs>| -> Result<Value, Error> {
            let result = filter(state, &python::str(state, value)?, &args.into_values())?;
            Ok(if value.is_safe() { Value::from_safe_string(result) } else { result.into() })
        });
    }
    env.add_filter("safe", |state: &State, value: &Value| python::str(state, value).map(Value::from_safe_string));
    env.add_filter("escape", escape);
    env.add_filter("e", escape);
    env.add_filter("forceescape", |state: &State, value: &Value| escape(state, &python::str(state, value)?.into()));
    env.add_filter("wordcount", |s: String| {
        s.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).count()
    });
    env.add_filter("join", join);
    env.add_filter("tojson", python::tojson);
}

pub fn escape(state: &State, value: &Value) -> Result<Value, Error> {
    if value.is_safe() {
        return Ok(value.clone());
    }
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
    let escaped = entities.into_iter().fold(python::str(state, value)?, |s, (c, entity)| s.replace(c, entity));
    Ok(Value::from_safe_string(escaped))
}

fn join(state: &State, items: &Value, args: Rest<ValueOrKwargs>) -> Result<String, Error> {
    let [separator, attribute] = bind(&args.into_values(), ["d", "attribute"])?;
    let separator = if separator.is_none() { String::new() } else { python::str(state, &separator)? };
    let mut texts = Vec::new();
    for mut item in items.try_iter()? {
        match attribute.kind() {
            ValueKind::None => {}
            ValueKind::String => item = text(&attribute)?.split('.').try_fold(item, |v, name| v.get_attr(name))?,
            _ => item = item.get_item(&attribute)?,
        }
        let text = python::str(state, &item)?;
        state.consume_fuel(1 + (text.len() + separator.len()) as u64 / 64)?;
        texts.push(text);
    }
    Ok(texts.join(&separator))
}

fn indent(state: &State, s: &str, args: &[Value]) -> Result<String, Error> {
    let [width, first, blank] = bind(args, ["width", "first", "blank"])?;
    let margin = match width.as_str() {
        Some(margin) => margin.into(),
        None => methods::pad(state, "", "ljust", integer(&width, 4)?, " ")?,
    };
    let mut out = String::new();
    // With this newline, one that ends the text starts a last, empty line.
    for (i, line) in methods::lines(&format!("{s}\n"), false).into_iter().enumerate() {
        state.consume_fuel(margin.len() as u64 / 64)?;
        if i > 0 {
            out.push('\n');
        }
        let is_indented = if i == 0 { first.is_true() } else { blank.is_true() || !line.is_empty() };
        out.extend([if is_indented { margin.as_str() } else { "" }, line]);
    }
    Ok(out)
}

fn truncate(_: &State, s: &str, args: &[Value]) -> Result<String, Error> {
    let [length, cut_words, end, leeway] = bind(args, ["length", "killwords", "end", "leeway"])?;
    let (length, end) = (integer(&length, 255)?, end.as_str().unwrap_or("..."));
    let kept =
        usize::try_from(length - end.chars().count() as i64).map_err(|_| invalid("length is less than end's"))?;
    if s.chars().count() as i64 <= length.saturating_add(integer(&leeway, 5)?) {
        return Ok(s.into());
    }
    let head: String = s.chars().take(kept).collect();
    let words = head.rsplit_once(' ').filter(|_| !cut_words.is_true()).map_or(head.as_str(), |(words, _)| words);
    Ok([words, end].concat())
}
