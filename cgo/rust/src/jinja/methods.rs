//! Python's methods that minijinja's `pycompat` lacks, or gives another meaning.

use minijinja::value::{Tuple, ValueKind};
use minijinja::{Error, State, Value};
use minijinja_contrib::pycompat;

use super::arguments::{bind, integer, text};
use super::invalid;

pub fn call(state: &mut State, value: &Value, method: &str, args: &[Value]) -> Result<Value, Error> {
    let ours = match (value.as_str(), value.kind(), method) {
        (Some(s), ..) => string_method(state, s, method, args)?,
        (_, ValueKind::Seq | ValueKind::Iterable, "index") => {
            let [wanted] = bind(args, ["value"])?;
            state.consume_fuel(value.len().unwrap_or_default() as u64)?;
            let at = value.try_iter()?.position(|item| item == wanted);
            Some(at.ok_or_else(|| invalid("the value is not in the list"))?.into())
        }
        (_, ValueKind::Seq | ValueKind::Iterable, "copy") => Some(value.try_iter()?.collect()),
        (_, ValueKind::Map, "copy") => Some(value.clone()),
        _ => None,
    };
    ours.map_or_else(|| pycompat::unknown_method_callback(state, value, method, args), Ok)
}

fn string_method(state: &State, s: &str, method: &str, args: &[Value]) -> Result<Option<Value>, Error> {
    state.consume_fuel(s.len() as u64 / 64)?;
    Ok(Some(match method {
        "strip" | "lstrip" | "rstrip" => strip(s, method, &bind(args, ["chars"])?[0])?.into(),
        "split" | "rsplit" => {
            let [separator, most] = bind(args, ["sep", "maxsplit"])?;
            let parts = usize::try_from(integer(&most, -1)?).map_or(usize::MAX, |most| most + 1);
            split(s, &separator, parts, method == "rsplit")?.into_iter().collect()
        }
        "splitlines" => lines(s, bind(args, ["keepends"])?[0].is_true()).into_iter().collect(),
        "partition" | "rpartition" => {
            let [separator] = bind(args, ["sep"])?;
            let separator = separator_text(&separator)?;
            let (halves, unsplit) = match method {
                "partition" => (s.split_once(separator), [s, "", ""]),
                _ => (s.rsplit_once(separator), ["", "", s]),
            };
            Tuple::from(halves.map_or(unsplit, |(a, b)| [a, separator, b]).map(Value::from)).into()
        }
        "removeprefix" => s.strip_prefix(text(&bind(args, ["prefix"])?[0])?).unwrap_or(s).into(),
        "removesuffix" => s.strip_suffix(text(&bind(args, ["suffix"])?[0])?).unwrap_or(s).into(),
        "find" | "rfind" | "index" | "rindex" => match find(s, args, method.starts_with('r'))? {
            Some(at) => at.into(),
            None if method.ends_with("find") => (-1).into(),
            None => return Err(invalid("substring not found")),
        },
        "ljust" | "rjust" | "center" | "zfill" => {
            let [width, fill] = bind(args, ["width", "fillchar"])?;
            pad(state, s, method, integer(&width, 0)?, fill.as_str().unwrap_or(" "))?.into()
        }
        _ => return Ok(None),
    }))
}

/// Python counts four separators of ASCII as space, which Rust does not.
fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

pub fn strip<'s>(s: &'s str, method: &str, chars: &Value) -> Result<&'s str, Error> {
    let chars = if chars.is_none() { None } else { Some(text(chars)?) };
    let unwanted = |c| chars.map_or(is_space(c), |chars| chars.contains(c));
    Ok(match method {
        "lstrip" => s.trim_start_matches(unwanted),
        "rstrip" => s.trim_end_matches(unwanted),
        _ => s.trim_matches(unwanted),
    })
}

fn separator_text(separator: &Value) -> Result<&str, Error> {
    Some(text(separator)?).filter(|text| !text.is_empty()).ok_or_else(|| invalid("empty separator"))
}

fn split<'s>(s: &'s str, separator: &Value, most_parts: usize, from_end: bool) -> Result<Vec<&'s str>, Error> {
    let mut parts = Vec::new();
    if separator.is_none() {
        let trim = |s: &'s str| if from_end { s.trim_end_matches(is_space) } else { s.trim_start_matches(is_space) };
        let mut rest = trim(s);
        while !rest.is_empty() {
            let cut =
                if from_end { rest.rsplit_once(is_space).map(|(a, b)| (b, a)) } else { rest.split_once(is_space) };
            let (part, after) = cut.filter(|_| parts.len() + 1 < most_parts).unwrap_or((rest, ""));
            parts.push(part);
            rest = trim(after);
        }
    } else if from_end {
        parts.extend(s.rsplitn(most_parts, separator_text(separator)?));
    } else {
        parts.extend(s.splitn(most_parts, separator_text(separator)?));
    }
    if from_end {
        parts.reverse();
    }
    Ok(parts)
}

pub fn lines(mut rest: &str, keep_ends: bool) -> Vec<&str> {
    const ENDS: [char; 10] = ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
    let mut lines = Vec::new();
    while !rest.is_empty() {
        let (at, end) = rest.match_indices(ENDS).next().unwrap_or((rest.len(), ""));
        let next = at + if rest[at..].starts_with("\r\n") { 2 } else { end.len() };
        lines.push(&rest[..if keep_ends { next } else { at }]);
        rest = &rest[next..];
    }
    lines
}

/// Indexes count characters, and negative ones count from the end.
fn find(s: &str, args: &[Value], from_end: bool) -> Result<Option<usize>, Error> {
    let [wanted, start, end] = bind(args, ["sub", "start", "end"])?;
    let count = s.chars().count() as i64;
    let [start, end] = [integer(&start, 0)?, integer(&end, count)?].map(|i| if i < 0 { (i + count).max(0) } else { i });
    if start > end.min(count) {
        return Ok(None);
    }
    let [from, to] = [start, end].map(|i| s.char_indices().nth(i as usize).map_or(s.len(), |(at, _)| at));
    let found = if from_end { s[from..to].rfind(text(&wanted)?) } else { s[from..to].find(text(&wanted)?) };
    Ok(found.map(|at| s[..from + at].chars().count()))
}

pub fn pad(state: &State, s: &str, method: &str, width: i64, fill: &str) -> Result<String, Error> {
    let width = width.max(0) as usize;
    let room = width.saturating_sub(s.chars().count());
    state.consume_fuel(room.saturating_mul(fill.len().max(1)) as u64 / 64)?;
    let left = match method {
        "zfill" => {
            let (sign, digits) = s.split_at(s.starts_with(['+', '-']).into());
            return Ok([sign, &"0".repeat(room), digits].concat());
        }
        "ljust" => 0,
        "rjust" => room,
        _ => room / 2 + (room & width & 1),
    };
    Ok([&fill.repeat(left), s, &fill.repeat(room - left)].concat())
}
