//! Special functions. All but the factorial are free of branches and calls, so loops vectorise.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// exp(ψ(x)) for x ≥ 0, to about eleven digits.
///
/// ψ(x) = ψ(x + 6) − Σ 1/(x + j), and the series for ψ(y) starts with ln y, which the exponential
/// undoes. So no logarithm is needed.
#[inline(always)]
pub(crate) fn exp_digamma(x: f64) -> f64 {
    let x = x.max(1e-30);
    // 1/(x + j) + 1/(x + 5 − j) all have the numerator 2x + 5.
    let a = x * (x + 5.0);
    let (b, c) = (a + 4.0, a + 6.0);
    let shift = (2.0 * x + 5.0) * (a * b + c * (a + b)) / (a * b * c);
    let y = x + 6.0;
    let r = y.recip();
    let series =
        horner(r * r, [-1.0 / 132.0, 1.0 / 240.0, -1.0 / 252.0, 1.0 / 120.0, -1.0 / 12.0, 0.0]);
    y * exp(series - 0.5 * r - shift)
}

/// eˣ for x ≤ 0, to about fourteen digits; zero below e⁻⁶⁰⁰, well clear of denormal numbers.
#[inline(always)]
fn exp(x: f64) -> f64 {
    const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    // Adding this rounds to an integer and leaves it in the low bits, with the exponent's bias.
    const ROUND: f64 = (3u64 << 51) as f64 + 1023.0;
    const TAYLOR: [f64; 12] = {
        let mut terms = [1.0; 12];
        let mut n = 1;
        while n < 12 {
            terms[11 - n] = terms[12 - n] / n as f64;
            n += 1;
        }
        terms
    };
    let clamped = x.max(-600.0);
    let rounded = clamped * LOG2_E + ROUND;
    let n = rounded - ROUND;
    let power_of_two = f64::from_bits(rounded.to_bits() << 52);
    let r = clamped - n * LN_2_HIGH - n * LN_2_LOW;
    // Three short chains side by side, since inference waits for each result.
    let part = |first: usize| horner::<4>(r, std::array::from_fn(|at| TAYLOR[first + at]));
    let value = horner((r * r) * (r * r), [part(0), part(4), part(8)]) * power_of_two;
    if x < -600.0 { 0.0 } else { value }
}

/// ln x for 0 < x < 2⁹⁰⁰, to the last digit or two.
#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    // Split x, scaled out of the denormal range, into 2ⁿ·m with m within a factor √2 of one.
    let bits = (x * TWO_TO_52).to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let n = f64::from_bits(TWO_TO_52.to_bits() | bits >> 52) - (TWO_TO_52 + 1023.0 + 52.0);
    let m = f64::from_bits((bits & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    // ln m = 2 artanh s.
    let s = (m - 1.0) / (m + 1.0);
    let series = [19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0].map(|odd| 2.0 / odd);
    n * LN_2 + s * horner(s * s, series)
}

/// A polynomial, highest coefficient first.
#[inline(always)]
fn horner<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    coefficients[1..].iter().fold(coefficients[0], |sum, coefficient| sum * x + coefficient)
}

/// ln n!, from a table for the small integers that most counts are.
pub(crate) struct LogFactorial([(f64, f64); 256]);

impl LogFactorial {
    pub fn new() -> Self {
        Self(std::array::from_fn(|n| (n as f64, log_factorial(n as f64))))
    }

    #[inline(always)]
    pub fn of(&self, n: f64) -> f64 {
        // Adding 2⁵² rounds to an integer and leaves it in the low bits, which is faster than a
        // cast.
        let (whole, value) = self.0[usize::from((n + TWO_TO_52).to_bits() as u8)];
        if whole.to_bits() == n.to_bits() { value } else { log_factorial(n) }
    }
}

#[cold]
fn log_factorial(n: f64) -> f64 {
    libm::lgamma(n + 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const EULER_GAMMA: f64 = 0.577_215_664_901_532_9;

    #[test]
    fn exp_matches_the_standard_library() {
        for step in 0..6000 {
            let x = -0.0999 * f64::from(step);
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-13, "{x}");
        }
        assert_eq!(exp(-1e30), 0.0);
    }

    #[test]
    fn ln_matches_the_standard_library() {
        let samples = (0..7400).map(|step| (-0.1003 * f64::from(step)).exp());
        for x in samples.chain([1.0, 1.0 + 1e-9, 1.0 - 1e-9, 1.41, 1.42, 5e-324]) {
            assert!((ln(x) - x.ln()).abs() <= 1e-15 * x.ln().abs(), "{x}");
        }
    }

    #[test]
    fn digamma_has_its_known_values_and_recurrence() {
        assert!((exp_digamma(1.0).ln() + EULER_GAMMA).abs() < 1e-10);
        assert!((exp_digamma(0.5).ln() + EULER_GAMMA + 4f64.ln()).abs() < 1e-10);
        for x in [0.01, 0.3, 2.0, 17.5, 1e6, 1e20] {
            let step = exp_digamma(x + 1.0).ln() - exp_digamma(x).ln();
            assert!((step - 1.0 / x).abs() < 1e-10, "{x}");
        }
        assert_eq!(exp_digamma(0.0), 0.0);
    }

    #[test]
    fn log_factorial_agrees_inside_and_outside_its_table() {
        let table = LogFactorial::new();
        assert!((table.of(5.0) - 120f64.ln()).abs() < 1e-14);
        assert!((table.of(256.0) - table.of(255.0) - 256f64.ln()).abs() < 1e-11);
        assert!((table.of(1.5) - table.of(0.5) - 1.5f64.ln()).abs() < 1e-14);
    }
}
