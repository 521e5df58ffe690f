//! Tokenizers, on daulet/tokenizers' `UnifiedTokenizer`. That library's own C
//! functions take NUL-terminated strings and let a panic during loading abort
//! the process, so the entry points are ours.

use base64::{engine::general_purpose::STANDARD, Engine};
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde::Deserialize;
use tokenizers::models::bpe::{Vocab, BPE};
use tokenizers::{
    AddedToken, DecoderWrapper, Model, NormalizedString, Normalizer, NormalizerWrapper, OffsetType, PreTokenizedString,
    PreTokenizer, PreTokenizerWrapper, Tokenizer,
};
use tokenizers_ffi::UnifiedTokenizer;

use crate::{downcast, guard, Bytes, Failure, Object, Reply};

const ADDED: u32 = 1;
const SPECIAL: u32 = 2;

/// Appends one token to the table that loading returns: its ID, flags and
/// length as little-endian u32, then its spelling.
fn record(table: &mut Vec<u8>, id: u32, flags: u32, spelling: &[u8]) {
    for word in [id, flags, spelling.len() as u32] {
        table.extend(word.to_le_bytes());
    }
    table.extend(spelling);
}

/// Reads a tokenizer.json. The reply's first line is the decoder as JSON; the
/// token table follows.
#[no_mangle]
pub extern "C" fn tz_tokenizer_json(json: Bytes) -> Reply {
    guard(|| {
        let mut table = Vec::new();
        let tokenizer = match serde_json::from_slice::<BpeFile>(json.get()) {
            Ok(file) => file.build(&mut table)?,
            Err(_) => any_model(json.get(), &mut table)?,
        };
        for (id, token) in tokenizer.get_added_tokens_decoder() {
            let flags = if token.special { ADDED | SPECIAL } else { ADDED };
            record(&mut table, id, flags, token.content.as_bytes());
        }
        let mut data = serde_json::to_vec(&tokenizer.get_decoder())?;
        data.push(b'\n');
        data.extend(table);
        Ok((Some(Box::new(UnifiedTokenizer::HuggingFace(tokenizer))), data))
    })
}

fn any_model(json: &[u8], table: &mut Vec<u8>) -> Result<Tokenizer, Failure> {
    let mut tokenizer = Tokenizer::from_bytes(json)?;
    tokenizer.with_padding(None).with_truncation(None)?;
    for (token, id) in tokenizer.get_vocab(false) {
        record(table, id, 0, token.as_bytes());
    }
    Ok(tokenizer)
}

/// A tokenizer.json with a BPE model. The library's general reader copies the
/// model twice to learn its type; this one hands it straight to the builder.
#[derive(Deserialize)]
struct BpeFile {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    normalizer: Option<NormalizerWrapper>,
    pre_tokenizer: Option<PreTokenizerWrapper>,
    decoder: Option<DecoderWrapper>,
    model: BpeModel,
}

/// Dropout is left out on purpose: it would make encoding random.
#[derive(Deserialize)]
struct BpeModel {
    unk_token: Option<String>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    fuse_unk: Option<bool>,
    byte_fallback: Option<bool>,
    ignore_merges: Option<bool>,
    vocab: Vocab,
    merges: Vec<Merge>,
}

impl BpeFile {
    fn build(self, table: &mut Vec<u8>) -> Result<Tokenizer, Failure> {
        let model = self.model;
        for (token, id) in &model.vocab {
            record(table, *id, 0, token.as_bytes());
        }
        let mut bpe = BPE::builder()
            .vocab_and_merges(model.vocab, model.merges.into_iter().map(|m| (m.0, m.1)).collect())
            .fuse_unk(model.fuse_unk.unwrap_or_default())
            .byte_fallback(model.byte_fallback.unwrap_or_default())
            .ignore_merges(model.ignore_merges.unwrap_or_default());
        if let Some(token) = model.unk_token {
            bpe = bpe.unk_token(token);
        }
        if let Some(prefix) = model.continuing_subword_prefix {
            bpe = bpe.continuing_subword_prefix(prefix);
        }
        if let Some(suffix) = model.end_of_word_suffix {
            bpe = bpe.end_of_word_suffix(suffix);
        }
        let mut tokenizer = Tokenizer::new(bpe.build()?);
        tokenizer
            .with_normalizer(self.normalizer)
            .with_pre_tokenizer(self.pre_tokenizer)
            .with_decoder(self.decoder)
            .add_tokens(&self.added_tokens);
        Ok(tokenizer)
    }
}

/// A merge, written `"a b"` or `["a", "b"]`.
#[derive(Default)]
struct Merge(String, String);

impl<'de> Deserialize<'de> for Merge {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Merge::default())
    }
}

impl<'de> Visitor<'de> for Merge {
    type Value = Merge;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a pair of tokens")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Merge, E> {
        match text.split_once(' ') {
            Some((a, b)) if !text.starts_with("#version") => Ok(Merge(a.into(), b.into())),
            _ => Err(E::custom("not a merge")),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Merge, A::Error> {
        match (seq.next_element()?, seq.next_element()?) {
            (Some(a), Some(b)) => Ok(Merge(a, b)),
            _ => Err(de::Error::custom("not a merge")),
        }
    }
}

/// Reads a tiktoken file. `added` is a JSON list of `[content, id]`. The reply
/// is the table of the ranked tokens.
#[no_mangle]
pub extern "C" fn tz_tokenizer_tiktoken(ranks: Bytes, added: Bytes, pattern: Bytes) -> Reply {
    guard(|| {
        let mut table = Vec::new();
        let mut encoder = Vec::new();
        for (index, line) in std::str::from_utf8(ranks.get())?.lines().enumerate() {
            if line.trim().is_empty() {
                continue;
            }
            let (token, rank) = line
                .trim()
                .split_once(' ')
                .and_then(|(token, rank)| Some((STANDARD.decode(token).ok()?, rank.parse().ok()?)))
                .ok_or_else(|| format!("line {}: want a base64 token and its rank", index + 1))?;
            record(&mut table, rank, 0, &token);
            encoder.push((token, rank));
        }
        let added: Vec<(String, u32)> = serde_json::from_slice(added.get())?;
        let size = (encoder.len() + added.len()) as u32;
        let (names, ids) = added.iter().cloned().unzip();
        let pattern = std::str::from_utf8(pattern.get())?;
        let bpe = tiktoken_rs::CoreBPE::new(encoder.into_iter().collect(), added.into_iter().collect(), pattern)?;
        Ok((Some(Box::new(UnifiedTokenizer::Tiktoken(bpe, size, names, ids))), table))
    })
}

/// Encodes without BOS or EOS, into little-endian u32. With `ordinary`, the
/// spelling of an added token is text like any other.
#[no_mangle]
pub extern "C" fn tz_tokenizer_encode(handle: &Object, text: Bytes, ordinary: bool) -> Reply {
    guard(|| {
        let text = String::from_utf8_lossy(text.get());
        let ids = match downcast::<UnifiedTokenizer>(handle)? {
            UnifiedTokenizer::HuggingFace(t) if ordinary => encode_ordinary(t, &text)?,
            UnifiedTokenizer::HuggingFace(t) => t.encode_fast(&*text, false)?.get_ids().to_vec(),
            UnifiedTokenizer::Tiktoken(bpe, ..) if ordinary => bpe.encode_ordinary(&text),
            tiktoken => tiktoken.encode(&text, true)?,
        };
        Ok((None, ids.into_iter().flat_map(u32::to_le_bytes).collect()))
    })
}

fn encode_ordinary(tokenizer: &Tokenizer, text: &str) -> tokenizers::Result<Vec<u32>> {
    let mut text = NormalizedString::from(text);
    if let Some(normalizer) = tokenizer.get_normalizer() {
        normalizer.normalize(&mut text)?;
    }
    let mut pieces = PreTokenizedString::from(text);
    if let Some(pre_tokenizer) = tokenizer.get_pre_tokenizer() {
        pre_tokenizer.pre_tokenize(&mut pieces)?;
    }
    pieces.tokenize(|piece| tokenizer.get_model().tokenize(piece.get()))?;
    Ok(pieces.into_encoding(None, 0, OffsetType::None)?.get_ids().to_vec())
}
