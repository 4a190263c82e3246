//! Vectors rounded to a byte a value. A scan is bound by the speed of memory, and these are a
//! quarter the size. They only rule chunks out, so a search stays exact.

use super::vectors::dot;

const BLOCK: usize = 32;
/// More than floating-point sums can be off by.
const ROUNDING: f32 = 1e-4;

pub(super) struct Sketches {
    /// One sketch after another, each padded with zeros to whole blocks.
    codes: Vec<i8>,
    fits: Vec<Fit>,
}

/// A vector is its codes times `scale`, but for a remainder of length `error`.
struct Fit {
    scale: f32,
    error: f32,
}

impl Sketches {
    /// `values` contains vectors of length 1, one after another.
    pub(super) fn of(values: &[f32], dimension: usize) -> Self {
        let (mut codes, mut fits) = (Vec::with_capacity(values.len()), Vec::new());
        for vector in values.chunks_exact(dimension.max(1)) {
            let (rounded, fit) = round(vector, i8::MAX.into());
            codes.extend(rounded.into_iter().map(|code| code as i8));
            fits.push(fit);
        }
        Self { codes, fits }
    }

    /// For each vector, a number that its cosine with `query` cannot exceed.
    pub(super) fn ceilings(&self, query: &[f32]) -> impl Iterator<Item = f32> {
        let without_overflow = i32::MAX as usize / (128 * query.len());
        let (asked, query) = round(query, without_overflow.min(i16::MAX as usize) as f32);
        self.codes.chunks_exact(asked.len()).zip(&self.fits).map(move |(codes, fit)| {
            let estimate = whole_dot(codes, &asked) as f32 * fit.scale * query.scale;
            // By Cauchy-Schwarz, neither remainder moves the product by more than this.
            estimate + fit.error + query.error * (1.0 + fit.error) + ROUNDING
        })
    }
}

fn round(vector: &[f32], largest_code: f32) -> (Vec<i16>, Fit) {
    let largest = vector.iter().fold(f32::EPSILON, |largest, value| largest.max(value.abs()));
    let scale = largest / largest_code;
    let nearest = |value: &f32| (value / scale + 0.5_f32.copysign(*value)) as i16;
    let mut codes: Vec<i16> = vector.iter().map(nearest).collect();
    let remainder = vector.iter().zip(&codes).map(|(value, code)| value - f32::from(*code) * scale);
    let remainder: Vec<f32> = remainder.collect();
    codes.resize(vector.len().next_multiple_of(BLOCK), 0);
    (codes, Fit { scale, error: dot(&remainder, &remainder).sqrt() })
}

/// In blocks of a fixed size, which the compiler turns into multiply-add instructions. With `zip`
/// inside a block, it does so only under some build settings.
#[inline(never)]
fn whole_dot(a: &[i8], b: &[i16]) -> i32 {
    let mut sum = 0;
    for (a, b) in a.as_chunks::<BLOCK>().0.iter().zip(b.as_chunks::<BLOCK>().0) {
        let mut block = 0;
        for at in 0..BLOCK {
            block += i32::from(a[at]) * i32::from(b[at]);
        }
        sum += block;
    }
    sum
}
