//! The few topics that a document may use, and vectors with a value for each of those topics.
//!
//! The arithmetic is written on plain arrays, which the compiler turns into vector instructions.
//! It has no fused operations and one order of summation, so every instruction set gives the same
//! bits. That matters here, since a fit would magnify the least difference.

use std::ops::{Index, IndexMut};

pub(super) type Topic = u16;
/// Topic numbers above this value mark vacant lanes.
pub(super) const MOST_TOPICS: usize = 65_000;

/// Returns the lanes of a document without topics. They differ, so no two lanes add to one slot.
pub(super) fn vacant<const L: usize>() -> [Topic; L] {
    std::array::from_fn(|lane| Topic::MAX - lane as Topic)
}

/// A value for every possible topic, so that no access needs a bounds check.
pub(super) struct ByTopic(Box<[f32; 1 << Topic::BITS]>);

impl Default for ByTopic {
    fn default() -> Self {
        let zeros = vec![0.0; 1 << Topic::BITS].into_boxed_slice();
        Self(zeros.try_into().expect("it has that length"))
    }
}

impl Index<Topic> for ByTopic {
    type Output = f32;

    #[inline(always)]
    fn index(&self, topic: Topic) -> &f32 {
        &self.0[usize::from(topic)]
    }
}

impl IndexMut<Topic> for ByTopic {
    #[inline(always)]
    fn index_mut(&mut self, topic: Topic) -> &mut f32 {
        &mut self.0[usize::from(topic)]
    }
}

impl ByTopic {
    #[inline(always)]
    pub fn gather<const L: usize>(&self, topics: &[Topic; L]) -> Lanes<L> {
        Lanes::from_fn(|lane| self[topics[lane]])
    }

    #[inline(always)]
    pub fn add<const L: usize>(&mut self, topics: &[Topic; L], values: &Lanes<L>) {
        let table = &mut *self.0;
        for (&topic, value) in topics.iter().zip(&values.0) {
            table[usize::from(topic)] += value;
        }
    }

    /// Passes the values, including some zeros, to `take`, and resets the table to zero.
    ///
    /// Only the topics in `lists` may have a value. If the lists are long, all topics are visited.
    #[inline(always)]
    pub fn drain<const N: usize>(
        &mut self,
        n_topics: usize,
        lists: impl ExactSizeIterator<Item = [Topic; N]>,
        mut take: impl FnMut(Topic, f32),
    ) {
        let table = &mut *self.0;
        if lists.len() * N >= n_topics {
            (0..).zip(&table[..n_topics]).for_each(|(topic, &value)| take(topic, value));
            table[..n_topics].fill(0.0);
            return;
        }
        for topics in lists {
            for topic in topics {
                take(topic, std::mem::take(&mut table[usize::from(topic)]));
            }
        }
    }
}

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Lanes<const L: usize>(pub [f32; L]);

impl<const L: usize> Lanes<L> {
    pub const ZERO: Self = Self([0.0; L]);

    #[inline(always)]
    pub fn from_fn(value: impl Fn(usize) -> f32) -> Self {
        let mut lanes = Self::ZERO;
        for lane in 0..L {
            lanes.0[lane] = value(lane);
        }
        lanes
    }

    #[inline(always)]
    pub fn sum(mut self) -> f32 {
        let mut half = L / 2;
        while half > 0 {
            for lane in 0..half {
                self.0[lane] += self.0[lane + half];
            }
            half /= 2;
        }
        self.0[0]
    }

    /// Subtracts a part from its total, which rounding may have made smaller than that part.
    #[inline(always)]
    pub fn without(self, part: Self) -> Self {
        let rest = self - part;
        Self::from_fn(|lane| if rest.0[lane] > 0.0 { rest.0[lane] } else { 0.0 })
    }

    /// The first lane with the least value.
    #[inline(always)]
    pub fn weakest(&self) -> usize {
        (1..L).fold(0, |least, lane| if self.0[lane] < self.0[least] { lane } else { least })
    }
}

/// Finds the topics with the largest values without branching. No value may be negative.
///
/// Each key is the upper half of a value's bits, which sort like the values, followed by the topic.
pub(super) struct Ranking<const N: usize>([u32; N]);

impl<const N: usize> Ranking<N> {
    pub const EMPTY: Self = Self([0; N]);
    const VALUE: u32 = u32::MAX << Topic::BITS;

    #[inline(always)]
    pub fn offer(&mut self, topic: Topic, value: f32) {
        let mut key = value.to_bits() & Self::VALUE | u32::from(topic);
        for best in &mut self.0 {
            (*best, key) = (key.max(*best), key.min(*best));
        }
    }

    /// Returns the topics and their rounded values, in descending order.
    #[inline(always)]
    pub fn best(self) -> ([Topic; N], Lanes<N>) {
        let values = self.0.map(|key| f32::from_bits(key & Self::VALUE));
        (self.0.map(|key| key as Topic), Lanes(values))
    }
}

macro_rules! impl_operator {
    ($trait:ident, $method:ident, $sign:tt) => {
        impl<const L: usize> std::ops::$trait for Lanes<L> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_fn(|lane| self.0[lane] $sign other.0[lane])
            }
        }

        impl<const L: usize> std::ops::$trait<f32> for Lanes<L> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                Self::from_fn(|lane| self.0[lane] $sign other)
            }
        }
    };
}
impl_operator!(Add, add, +);
impl_operator!(Sub, sub, -);
impl_operator!(Mul, mul, *);
