//! Counts the terms of texts. A word is a run of two or more word characters.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use crate::running::room;
use crate::{Csr, Engine, Result};

/// The bytes of text that a task should hold.
const TASK_BYTES: usize = 1 << 17;

/// What counts as a word, and which runs of words are terms.
pub struct Analyzer<'a> {
    /// These come from the caller, because each version of Unicode adds characters.
    pub word_characters: &'a [RangeInclusive<u32>],
    pub stop_words: &'a [Cow<'a, str>],
    /// The number of words in a term, after stop words are removed. They are joined by spaces.
    pub n_words: RangeInclusive<usize>,
}

pub struct WordCounter {
    is_word_character: Vec<bool>,
    /// Short keys lie in the table itself, which saves each look-up a cache miss.
    meanings: FxHashMap<CompactString, Meaning>,
    n_words: RangeInclusive<usize>,
}

#[derive(Clone, Copy, Default)]
struct Meaning {
    column: Option<u32>,
    is_stop_word: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Counted {
    pub counts: Csr<f64>,
    /// How many terms of each text have no column.
    pub n_unknown: Vec<f64>,
    /// Each occurrence of an unknown term, on its own line, in UTF-8.
    pub unknown: Vec<u8>,
}

impl WordCounter {
    /// `vocabulary` lists the terms in the order of their columns.
    pub fn new(vocabulary: &[Cow<str>], analyzer: Analyzer) -> Self {
        let mut is_word_character = room::filled(false, char::MAX as usize + 1);
        for code in analyzer.word_characters.iter().cloned().flatten() {
            is_word_character[code.min(char::MAX.into()) as usize] = true;
        }
        let n_bytes = vocabulary.iter().map(|term| term.len() + 128).sum();
        let meanings = room::claim(n_bytes, || {
            let meanings =
                (0..).map(|column| Meaning { column: Some(column), is_stop_word: false });
            let mut all: FxHashMap<CompactString, _> =
                vocabulary.iter().map(|term| term.as_ref().into()).zip(meanings).collect();
            for word in analyzer.stop_words {
                all.entry(word.as_ref().into()).or_default().is_stop_word = true;
            }
            all
        });
        Self { is_word_character, meanings, n_words: analyzer.n_words }
    }

    pub fn count(&self, engine: &Engine, texts: &[Cow<str>]) -> Result<Counted> {
        let mut n_bytes = 0;
        let tasks = texts.split_inclusive(|text| {
            n_bytes = n_bytes % TASK_BYTES + text.len();
            n_bytes >= TASK_BYTES
        });
        let mut whole = Counted::default();
        engine.fold(
            tasks,
            |(): &mut (), texts| {
                let (mut part, mut text_read) = (Counted::default(), Text::default());
                texts.iter().for_each(|text| self.add(text, &mut text_read, &mut part));
                Ok(part)
            },
            |part| {
                whole.counts.append(part.counts);
                room::append(&mut whole.n_unknown, part.n_unknown);
                room::append(&mut whole.unknown, part.unknown);
            },
        )?;
        Ok(whole)
    }

    fn add(&self, text: &str, Text { kept, starts, columns }: &mut Text, part: &mut Counted) {
        kept.clear();
        room::claim(2 * text.len(), || kept.reserve(text.len() + 1));
        starts.clear();
        columns.clear();
        let mut n_unknown = 0.0;
        for word in self.words(text) {
            let meaning = self.meaning(word);
            if meaning.is_stop_word {
                continue;
            }
            room::push(starts, kept.len());
            kept.extend([word, " "]);
            // The terms that end in this word.
            for n_words in *self.n_words.start()..=starts.len().min(*self.n_words.end()) {
                let term = &kept[starts[starts.len() - n_words]..kept.len() - 1];
                match if n_words == 1 { meaning } else { self.meaning(term) }.column {
                    Some(column) => room::push(columns, column),
                    None => {
                        n_unknown += 1.0;
                        room::extend(&mut part.unknown, term.as_bytes());
                        room::push(&mut part.unknown, b'\n');
                    }
                }
            }
        }
        columns.sort_unstable();
        for repeats in columns.chunk_by(|a, b| a == b) {
            part.counts.push(repeats[0], repeats.len() as f64);
        }
        part.counts.end_row();
        part.n_unknown.push(n_unknown);
    }

    fn words<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        let runs = text.split(|character| !self.is_word_character[character as usize]);
        runs.filter(|run| run.chars().nth(1).is_some())
    }

    fn meaning(&self, text: &str) -> Meaning {
        self.meanings.get(text).copied().unwrap_or_default()
    }
}

/// What has been read of one text.
#[derive(Default)]
struct Text {
    /// The words other than stop words, each followed by a space, and where they start.
    kept: String,
    starts: Vec<usize>,
    columns: Vec<u32>,
}
