//! Edits to a template's source before minijinja compiles it. None moves a line.

use minijinja::machinery::{tokenize, Token};
use minijinja::syntax::SyntaxConfig;
use minijinja::Error;

use super::invalid;

/// The filter that a value passes before it is stored in a namespace.
pub const STORE_FILTER: &str = "_plain_copy";

/// Bounds how deep a chain of operators or of `elif` can make the compiler
/// recurse. The largest vendor templates have about 5,000.
const MAX_TOKENS: usize = 100_000;

/// The compiler takes quadratic time on a chain of operators.
const MAX_TAG_TOKENS: usize = 4_000;

/// Makes transformers' `{% generation %}` a plain scope, and sends each value
/// assigned to a namespace through [`STORE_FILTER`]. Such assignments are the
/// only way for a loop to build a cyclic or endlessly deep value, and printing
/// or freeing one would overflow the stack.
pub fn rewrite(source: &str, syntax: &SyntaxConfig) -> Result<String, Error> {
    // Jinja2 reads every line ending in a template as "\n".
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let mut out = String::with_capacity(source.len());
    let mut copied = 0;
    let mut edit = |from: u32, to: u32, text: &str| {
        out.push_str(&source[copied..from as usize]);
        out.push_str(text);
        copied = to as usize;
    };

    let mut at = At::Elsewhere;
    let mut previous_end = 0;
    let mut tag_start = 0;
    for (count, item) in tokenize(&source, false, syntax.clone()).enumerate() {
        // The compiler reports a syntax error, with its line.
        let Ok((token, span)) = item else { break };
        if count == MAX_TOKENS {
            return Err(invalid(format!("the template has more than {MAX_TOKENS} tokens")));
        }
        if matches!(token, Token::BlockStart | Token::VariableStart) {
            tag_start = count;
        } else if count - tag_start == MAX_TAG_TOKENS {
            return Err(invalid(format!("line {}: a tag has more than {MAX_TAG_TOKENS} tokens", span.start_line)));
        }
        let (from, to) = (span.start_offset, span.end_offset);
        at = match (at, token) {
            (_, Token::BlockStart) => At::Keyword,
            (At::Keyword, Token::Ident(word @ ("generation" | "endgeneration"))) => {
                edit(from, to, &word.replace("generation", "with"));
                At::Elsewhere
            }
            (At::Keyword, Token::Ident("set")) => At::Target,
            (At::Target, Token::Dot) => At::Attribute,
            (At::Attribute, Token::Assign) => {
                edit(to, to, "(");
                At::Value
            }
            (At::Attribute, Token::Pipe) => At::Elsewhere,
            (At::Value, Token::BlockEnd) => {
                edit(previous_end, previous_end, &format!(")|{STORE_FILTER}"));
                At::Elsewhere
            }
            (At::Keyword, _) | (At::Target, Token::Assign | Token::Pipe) | (_, Token::BlockEnd) => At::Elsewhere,
            (at, _) => at,
        };
        previous_end = to;
    }
    out.push_str(&source[copied..]);
    Ok(out)
}

/// Where in `{% set ns.name = value %}` the lexer stands.
enum At {
    Elsewhere,
    Keyword,
    Target,
    Attribute,
    Value,
}
