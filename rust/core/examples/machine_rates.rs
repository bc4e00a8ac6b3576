//! Measures this machine's peak rates on two threads, for comparison with the kernels' rates.

use std::hint::black_box;
use std::time::Instant;

use pulp::{Arch, Simd, WithSimd};

const THREADS: usize = 2;

/// Independent multiply-adds on registers. Returns how many it made.
struct MultiplyAdds;

impl WithSimd for MultiplyAdds {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        const STEPS: usize = 20_000_000;
        let (factor, term) = (simd.splat_f64s(black_box(0.5)), simd.splat_f64s(black_box(1.0)));
        let mut sums = black_box([term; 12]);
        for _ in 0..STEPS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f64s(*sum, factor, term);
            }
        }
        black_box(sums);
        STEPS * sums.len() * S::F64_LANES
    }
}

/// Reads the values in order, over and over. Returns how many bytes it read.
struct Reads<'a>(&'a [f64]);

impl WithSimd for Reads<'_> {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let (_, vectors, _) = bytemuck::pod_align_to::<f64, S::f64s>(self.0);
        let sweeps = (4 << 30) / size_of_val(vectors);
        for _ in 0..sweeps {
            let mut sums = [simd.splat_f64s(0.0); 8];
            for run in black_box(vectors).chunks_exact(8) {
                for (sum, &vector) in sums.iter_mut().zip(run) {
                    *sum = simd.add_f64s(*sum, vector);
                }
            }
            black_box(sums);
        }
        sweeps * size_of_val(vectors)
    }
}

/// Returns the best rate of five tries, in billions per second.
fn rate(work: impl Fn(usize) -> usize + Sync) -> f64 {
    let once = |_| {
        let (start, work) = (Instant::now(), &work);
        let done: usize = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..THREADS).map(|at| scope.spawn(move || work(at))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).sum()
        });
        done as f64 / start.elapsed().as_secs_f64() / 1e9
    };
    (0..5).map(once).fold(0.0, f64::max)
}

fn main() {
    println!("| Limit | Rate |\n|---|---|");
    let peak = rate(|_| Arch::new().dispatch(MultiplyAdds));
    println!("| 64-bit multiply-adds in registers | {peak:.0} G/s |");
    for (level, bytes) in [("256 KiB", 1 << 18), ("4 MiB", 1 << 22), ("512 MiB", 1 << 29)] {
        let values = vec![vec![1.0; bytes / 8]; THREADS];
        let reads = rate(|at| Arch::new().dispatch(Reads(&values[at])));
        println!("| Reading {level} a thread in order | {reads:.0} GB/s |");
    }
}
