//! What daulet/tokenizers' Go package lacks: a load that survives a panic and is
//! quick on a large BPE model, a table of tokens, NUL in text, and encoding without
//! added tokens. `tokenizer` is always a pointer that the Go package made and owns.

use serde::Deserialize;
use serde_json::json;
use tokenizers::models::bpe::BPE;
use tokenizers::{
    AddedToken, DecoderWrapper, Model, NormalizedString, Normalizer, NormalizerWrapper, OffsetType, PreTokenizedString,
    PreTokenizer, Tokenizer,
};
use tokenizers_ffi::UnifiedTokenizer;

use crate::{bpe, guard, Bytes, Object, Reply};

const ADDED: u32 = 1;
const SPECIAL: u32 = 2;

/// Appends one token to a table: its ID, flags and length as little-endian u32, then its spelling.
fn record(table: &mut Vec<u8>, id: u32, flags: u32, spelling: &str) {
    for word in [id, flags, spelling.len() as u32] {
        table.extend(word.to_le_bytes());
    }
    table.extend(spelling.as_bytes());
}

#[derive(Deserialize)]
struct BpeFile {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    normalizer: serde_json::Value,
    #[serde(default)]
    pre_tokenizer: serde_json::Value,
    #[serde(default)]
    decoder: serde_json::Value,
    model: bpe::Model,
}

/// The parts of a file that were kept from the Go package, and the table of the model's tokens.
struct Withheld(BPE, Vec<AddedToken>, Vec<u8>);

/// Takes the BPE model out of a tokenizer.json. The reply is a handle for
/// [`tz_tokenizer_finish`] and the rest of the file, or neither for another kind of model.
#[no_mangle]
pub extern "C" fn tz_tokenizer_split(json: Bytes) -> Reply {
    // Whatever can panic is tried here first: in the Go package it would end the process.
    guard(|| {
        let Ok(file) = serde_json::from_slice::<BpeFile>(json.get()) else {
            Tokenizer::from_bytes(json.get())?;
            return Ok((None, Vec::new()));
        };
        Option::<NormalizerWrapper>::deserialize(&file.normalizer)?;
        Option::<DecoderWrapper>::deserialize(&file.decoder)?;
        let rest = json!({
            "normalizer": file.normalizer, "pre_tokenizer": file.pre_tokenizer, "decoder": file.decoder,
            "model": {"type": "BPE", "vocab": {}, "merges": []},
        });
        let mut table = Vec::new();
        for (token, id) in &file.model.vocab {
            record(&mut table, *id, 0, token);
        }
        let withheld = Withheld(file.model.build()?, file.added_tokens, table);
        Ok((Some(Box::new(Some(withheld))), serde_json::to_vec(&rest)?))
    })
}

/// Gives a tokenizer what was withheld, if anything. The reply's first line is
/// the decoder as JSON; the token table follows.
#[no_mangle]
pub extern "C" fn tz_tokenizer_finish(tokenizer: &mut UnifiedTokenizer, withheld: Option<&mut Object>) -> Reply {
    guard(|| {
        let UnifiedTokenizer::HuggingFace(tokenizer) = tokenizer else { return Err("not a tokenizer.json".into()) };
        tokenizer.with_padding(None).with_truncation(None)?;
        let mut data = serde_json::to_vec(&tokenizer.get_decoder())?;
        data.push(b'\n');
        match withheld.and_then(|object| object.downcast_mut::<Option<Withheld>>()?.take()) {
            Some(Withheld(model, added_tokens, table)) => {
                tokenizer.with_model(model).add_tokens(&added_tokens);
                data.extend(table);
            }
            None => tokenizer.get_vocab(false).iter().for_each(|(token, id)| record(&mut data, *id, 0, token)),
        }
        for (id, token) in tokenizer.get_added_tokens_decoder() {
            record(&mut data, id, if token.special { ADDED | SPECIAL } else { ADDED }, &token.content);
        }
        Ok((None, data))
    })
}

/// Encodes without BOS or EOS, into little-endian u32. With `ordinary`, the
/// spelling of an added token is text like any other.
#[no_mangle]
pub extern "C" fn tz_tokenizer_encode(tokenizer: &UnifiedTokenizer, text: Bytes, ordinary: bool) -> Reply {
    guard(|| {
        let text = String::from_utf8_lossy(text.get());
        let ids = match tokenizer {
            UnifiedTokenizer::HuggingFace(t) if ordinary => encode_ordinary(t, &text)?,
            UnifiedTokenizer::HuggingFace(_) => tokenizer.encode(&text, false)?,
            UnifiedTokenizer::Tiktoken(bpe, ..) if ordinary => bpe.encode_ordinary(&text),
            UnifiedTokenizer::Tiktoken(..) => tokenizer.encode(&text, true)?,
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
