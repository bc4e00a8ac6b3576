//! In how many sliding windows two words occur together, for the coherence of topics.
//!
//! The windows are gensim's. A text that is shorter than a window, even an empty text, is one
//! window. A word leaves the window when any of its tokens does, even if another is still inside,
//! and returns only when its next token enters.
//!
//! Each word has a clock, which runs while the word is in the window. Two words share as many
//! windows as the second word's clock advances while the first word is present. So the work is done
//! when a word enters or leaves, and does not grow with the width.

use std::ops::Range;

use crate::running::room;
use crate::running::simd::add_to;
use crate::{Engine, Error, Result};

/// The tokens in a task, and between two checks for Ctrl-C within a text.
const TASK_TOKENS: usize = 1 << 14;

/// For each of `pairs`, the number of windows that have both. A word may be paired with itself.
///
/// `tokens` holds one text after another, and `lengths` the size of each. The pairs are sorted, and
/// each costs a step whenever its first word enters or leaves. A token that is in no pair only
/// occupies a position.
pub fn shared_windows(
    engine: &Engine,
    tokens: &[u32],
    lengths: &[usize],
    pairs: &[[u32; 2]],
    width: usize,
) -> Result<Vec<f64>> {
    if lengths.iter().sum::<usize>() != tokens.len() || !pairs.is_sorted() || width == 0 {
        return Err(Error::Shape("windows need whole texts, sorted pairs and a width.".into()));
    }
    let n_words = pairs.as_flattened().iter().max().map_or(0, |&last| last + 1);
    let first_pair_of = |word| pairs.partition_point(|&[first, _]| first < word);
    let pairs_of: Vec<_> = (0..n_words).map(|w| first_pair_of(w)..first_pair_of(w + 1)).collect();

    // A task must be large enough to be worth its vector over all pairs.
    let (budget, mut n_tokens, mut unclaimed) = (TASK_TOKENS.max(pairs.len()), 0, tokens);
    let runs = lengths.split_inclusive(|length| {
        n_tokens = n_tokens % budget + length;
        n_tokens >= budget
    });
    let tasks = runs.map(|lengths| (unclaimed.split_off(..lengths.iter().sum()), lengths));

    let mut total = room::filled(0.0, pairs.len());
    engine.fold(
        tasks,
        |(): &mut (), (tokens, lengths)| {
            let mut unread = tokens.unwrap_or_default();
            let mut window = Window {
                pairs,
                pairs_of: &pairs_of,
                now: 0.0,
                clocks: room::filled(Clock::default(), pairs_of.len()),
                shared: room::filled(0.0, pairs.len()),
            };
            for &length in lengths {
                window.slide_over(engine, unread.split_off(..length).unwrap_or_default(), width)?;
            }
            Ok(window.shared)
        },
        |part| add_to(&mut total, &part),
    )?;
    Ok(total)
}

/// It reads `offset + rate · now`, where the rate is 1 while its word is in the window, or else 0.
#[derive(Clone, Copy, Default)]
struct Clock {
    offset: f64,
    rate: f64,
}

/// All its numbers are integers, so their sums are exact.
struct Window<'a> {
    pairs: &'a [[u32; 2]],
    /// For each word, the pairs in which it comes first.
    pairs_of: &'a [Range<usize>],
    /// How many windows have passed.
    now: f64,
    clocks: Vec<Clock>,
    shared: Vec<f64>,
}

impl Window<'_> {
    const IN: f64 = 1.0;
    const OUT: f64 = 0.0;

    fn slide_over(&mut self, engine: &Engine, text: &[u32], width: usize) -> Result<()> {
        let width = width.min(text.len());
        text[..width].iter().for_each(|&word| self.set(word, Self::IN));
        self.now += 1.0;
        for (step, (&leaving, &entering)) in text.iter().zip(&text[width..]).enumerate() {
            if (step + 1) % TASK_TOKENS == 0 {
                engine.checkpoint()?;
            }
            self.set(leaving, Self::OUT);
            self.set(entering, Self::IN);
            self.now += 1.0;
        }
        text[text.len() - width..].iter().for_each(|&word| self.set(word, Self::OUT));
        Ok(())
    }

    #[inline(always)]
    fn set(&mut self, word: u32, rate: f64) {
        let Some(clock) = self.clocks.get_mut(word as usize).filter(|clock| clock.rate != rate)
        else {
            return;
        };
        // A word's stay adds each partner's clock at the end of the stay, minus the clock at its
        // start.
        let sign = clock.rate - rate;
        *clock = Clock { offset: clock.offset + sign * self.now, rate };
        let own = self.pairs_of[word as usize].clone();
        for (shared, &[_, partner]) in self.shared[own.clone()].iter_mut().zip(&self.pairs[own]) {
            let Clock { offset, rate } = self.clocks[partner as usize];
            *shared += sign * (offset + rate * self.now);
        }
    }
}
