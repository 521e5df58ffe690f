//! Reads the vocabulary and merges of a BPE model. The tokenizers library copies
//! a model several times to learn its type, which doubles the time and memory of
//! loading; this hands them straight to its builder.

use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde::Deserialize;
use tokenizers::models::bpe::{Vocab, BPE};

/// Dropout is left out on purpose: it would make encoding random.
#[derive(Deserialize)]
pub struct Model {
    unk_token: Option<String>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    fuse_unk: Option<bool>,
    byte_fallback: Option<bool>,
    ignore_merges: Option<bool>,
    pub vocab: Vocab,
    merges: Vec<Merge>,
}

impl Model {
    pub fn build(self) -> tokenizers::Result<BPE> {
        let mut bpe = BPE::builder()
            .vocab_and_merges(self.vocab, self.merges.into_iter().filter_map(|merge| merge.0).collect())
            .fuse_unk(self.fuse_unk.unwrap_or_default())
            .byte_fallback(self.byte_fallback.unwrap_or_default())
            .ignore_merges(self.ignore_merges.unwrap_or_default());
        if let Some(token) = self.unk_token {
            bpe = bpe.unk_token(token);
        }
        if let Some(prefix) = self.continuing_subword_prefix {
            bpe = bpe.continuing_subword_prefix(prefix);
        }
        if let Some(suffix) = self.end_of_word_suffix {
            bpe = bpe.end_of_word_suffix(suffix);
        }
        bpe.build()
    }
}

/// A merge, written `"a b"` or `["a", "b"]`, or the comment `"#version: 0.2"`.
#[derive(Default)]
struct Merge(Option<(String, String)>);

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
            _ if text.starts_with("#version") => Ok(Merge(None)),
            Some((a, b)) => Ok(Merge(Some((a.into(), b.into())))),
            None => Err(E::custom("not a merge")),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Merge, A::Error> {
        match (seq.next_element()?, seq.next_element()?) {
            (Some(a), Some(b)) => Ok(Merge(Some((a, b)))),
            _ => Err(de::Error::custom("not a merge")),
        }
    }
}
