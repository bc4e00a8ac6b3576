//! Run-time choice of the instruction set, and vector arithmetic for both float widths.

use bytemuck::Pod;
use pulp::Simd;

/// An instruction set that this processor is known to have.
#[derive(Debug, Clone, Copy)]
pub enum Isa {
    Portable(pulp::Scalar),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
}

impl Isa {
    /// Every instruction set that runs here with its name, the fastest last.
    pub fn available() -> impl Iterator<Item = (&'static str, Self)> {
        [
            Some(("portable", Self::Portable(pulp::Scalar))),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(|simd| ("avx2", Self::Avx2(simd))),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(|simd| ("avx512", Self::Avx512(simd))),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(|simd| ("neon", Self::Neon(simd))),
        ]
        .into_iter()
        .flatten()
    }

    pub fn best() -> Self {
        Self::available().last().map_or(Self::Portable(pulp::Scalar), |(_, isa)| isa)
    }
}

/// Compiles `$body` once for each instruction set and runs the one for `$isa`.
///
/// Only inlined code gets the instruction set, hence `#[inline(always)]` on what the body calls.
macro_rules! dispatch {
    ($isa:expr, |$simd:ident| $body:expr) => {
        match $isa {
            $crate::Isa::Portable($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx2($simd) => $crate::running::simd::dispatch!(@inside $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx512($simd) => $crate::running::simd::dispatch!(@inside $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::Isa::Neon($simd) => $crate::running::simd::dispatch!(@inside $simd, $body),
        }
    };
    (@inside $simd:ident, $body:expr) => {
        $crate::running::simd::vectorize($simd, #[inline(always)] || $body)
    };
}
pub(crate) use dispatch;

/// The bound makes `body` a plain `FnOnce`. Any other closure is called through a shim, which is
/// not always inlined, and the kernel then runs several times slower.
#[inline(always)]
pub(crate) fn vectorize<S: Simd, R>(simd: S, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

/// `f32` or `f64`, with the vector operations that kernels for both need.
pub trait Real: Pod + Default + PartialOrd + Into<f64> + Send + Sync {
    type Vector<S: Simd>: Pod;
    const EPSILON: f64;
    /// Values in a cache line, which holds a whole number of vectors on every instruction set.
    const LINE: usize = 64 / size_of::<Self>();

    fn narrow(value: f64) -> Self;
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn total<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;
    fn add<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn div<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn mul_add<S: Simd>(
        simd: S,
        a: Self::Vector<S>,
        b: Self::Vector<S>,
        c: Self::Vector<S>,
    ) -> Self::Vector<S>;
}

macro_rules! impl_real {
    ($t:ty, $v:ident, $splat:ident, $total:ident, $add:ident, $div:ident, $mul_add:ident) => {
        impl Real for $t {
            type Vector<S: Simd> = S::$v;
            const EPSILON: f64 = <$t>::EPSILON as f64;

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as $t
            }
            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$v {
                simd.$splat(value)
            }
            #[inline(always)]
            fn total<S: Simd>(simd: S, a: S::$v) -> Self {
                simd.$total(a)
            }
            #[inline(always)]
            fn add<S: Simd>(simd: S, a: S::$v, b: S::$v) -> S::$v {
                simd.$add(a, b)
            }
            #[inline(always)]
            fn div<S: Simd>(simd: S, a: S::$v, b: S::$v) -> S::$v {
                simd.$div(a, b)
            }
            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, a: S::$v, b: S::$v, c: S::$v) -> S::$v {
                simd.$mul_add(a, b, c)
            }
        }
    };
}
impl_real!(f32, f32s, splat_f32s, reduce_sum_f32s, add_f32s, div_f32s, mul_add_e_f32s);
impl_real!(f64, f64s, splat_f64s, reduce_sum_f64s, add_f64s, div_f64s, mul_add_e_f64s);

/// Views aligned, whole cache lines as vectors.
#[inline(always)]
pub(crate) fn vectors<S: Simd, T: Real>(lines: &[T]) -> &[T::Vector<S>] {
    // An empty buffer's address is not aligned.
    if lines.is_empty() { &[] } else { bytemuck::cast_slice(lines) }
}

#[inline(always)]
pub(crate) fn vectors_mut<S: Simd, T: Real>(lines: &mut [T]) -> &mut [T::Vector<S>] {
    if lines.is_empty() { &mut [] } else { bytemuck::cast_slice_mut(lines) }
}

/// The dot product of two runs of aligned, whole cache lines.
#[inline(always)]
pub(crate) fn dot<S: Simd, T: Real>(simd: S, a: &[T], b: &[T]) -> f64 {
    let mut sum = T::splat(simd, T::default());
    for (&a, &b) in vectors::<S, T>(a).iter().zip(vectors::<S, T>(b)) {
        sum = T::mul_add(simd, a, b, sum);
    }
    T::total(simd, sum).into()
}

/// `sums += factor * values`, for two runs of aligned, whole cache lines.
#[inline(always)]
pub(crate) fn add_multiple<S: Simd>(simd: S, sums: &mut [f64], factor: f64, values: &[f64]) {
    let factor = simd.splat_f64s(factor);
    for (sum, &value) in vectors_mut::<S, f64>(sums).iter_mut().zip(vectors::<S, f64>(values)) {
        *sum = simd.mul_add_e_f64s(factor, value, *sum);
    }
}

/// The sum of any slice, and the sum of its squares.
#[inline(always)]
pub(crate) fn sum_and_squares<S: Simd>(simd: S, values: &[f64]) -> (f64, f64) {
    let (whole, rest) = S::as_simd_f64s(values);
    let mut sum = simd.partial_load_f64s(rest);
    let mut squares = simd.mul_f64s(sum, sum);
    for &value in whole {
        sum = simd.add_f64s(sum, value);
        squares = simd.mul_add_e_f64s(value, value, squares);
    }
    (simd.reduce_sum_f64s(sum), simd.reduce_sum_f64s(squares))
}

/// The least value of any slice that has no NaN.
#[inline(always)]
pub(crate) fn least<S: Simd>(simd: S, values: &[f64]) -> f64 {
    let (whole, rest) = S::as_simd_f64s(values);
    let mut least = simd.splat_f64s(f64::INFINITY);
    for &value in whole {
        least = simd.min_f64s(least, value);
    }
    rest.iter().fold(simd.reduce_min_f64s(least), |least, &value| least.min(value))
}

/// `sums += values`, element by element.
pub(crate) fn add_to(sums: &mut [f64], values: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value;
    }
}

/// Starts to load `len` values from `values[start]` into cache. They need not exist.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T], start: usize, len: usize) {
    for at in (0..len).step_by((64 / size_of::<T>()).max(1)) {
        let _address = values.as_ptr().wrapping_add(start + at);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch is a hint that never faults, and every x86-64 processor has it.
        unsafe {
            std::arch::x86_64::_mm_prefetch(_address.cast(), std::arch::x86_64::_MM_HINT_T0);
        }
    }
}
