//! Exact cosine search over vectors held in memory.

use std::collections::HashSet;

use rusqlite::Connection;

use super::base::State;
use super::sketch::Sketches;
use crate::store::StoreError;

/// Independent sums, which the compiler turns into vector instructions.
const LANES: usize = 16;

/// A chunk's id and how well it matches.
pub(super) type Scored = (i64, f32);

pub(super) struct Vectors {
    pub(super) revision: i64,
    pub(super) dimension: usize,
    pub(super) chunks: Vec<i64>,
    /// One vector after another.
    values: Vec<f32>,
    sketches: Sketches,
}

impl Vectors {
    pub(super) fn load(db: &mut Connection) -> Result<Self, StoreError> {
        let snapshot = db.transaction()?;
        let state = State::read(&snapshot)?;
        let dimension = state.probe.len();
        let mut chunks = Vec::new();
        let mut values = Vec::with_capacity(state.chunks as usize * dimension);
        let mut select = snapshot.prepare("SELECT chunk, vector FROM vectors")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let blob = row.get_ref(1)?.as_blob().unwrap_or_default();
            if blob.len() == dimension * size_of::<f32>() {
                chunks.push(row.get(0)?);
                values.extend(from_blob(blob));
            }
        }
        let sketches = Sketches::of(&values, dimension);
        Ok(Self { revision: state.revision, dimension, chunks, values, sketches })
    }

    /// The `count` closest chunks, best first. Those that score 0 or less are left out.
    pub(super) fn nearest(
        &self,
        query: &[f32],
        count: usize,
        among: Option<&HashSet<i64>>,
    ) -> Vec<Scored> {
        let mut best: Vec<Scored> = Vec::with_capacity(count + 1);
        let mut floor = 0.0;
        let vectors = self.chunks.iter().zip(self.values.chunks_exact(self.dimension));
        for ((&chunk, vector), ceiling) in vectors.zip(self.sketches.ceilings(query)) {
            if ceiling < floor || among.is_some_and(|among| !among.contains(&chunk)) {
                continue;
            }
            let score = dot(query, vector);
            if score > floor {
                best.insert(best.partition_point(|other| other.1 >= score), (chunk, score));
                best.truncate(count);
                floor = best.get(count - 1).map_or(0.0, |last| last.1);
            }
        }
        best
    }
}

pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

/// Scaled to length 1, so that a dot product is a cosine.
pub(super) fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let length = dot(&vector, &vector).sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}

pub(super) fn to_blob(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub(super) fn from_blob(blob: &[u8]) -> impl Iterator<Item = f32> {
    blob.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_are_those_of_a_full_scan() {
        let mut random = fastrand::Rng::with_seed(7);
        // A large shared part makes the scores close, and a large first value the sketches coarse.
        for (dimension, shared, first) in
            [(3, 0.0, 0.0), (70, 0.0, 0.0), (64, 3.0, 0.0), (96, 0.0, 30.0)]
        {
            let mut vector = || {
                let value = |at| random.f32() - 0.5 + if at == 0 { first } else { shared };
                unit((0..dimension).map(value).collect())
            };
            let values: Vec<f32> = (0..300).flat_map(|_| vector()).collect();
            let (chunks, sketches) = ((0..300).collect(), Sketches::of(&values, dimension));
            let all = Vectors { revision: 0, dimension, chunks, values, sketches };
            for query in (0..10).map(|_| vector()) {
                let scores = all.values.chunks(dimension).map(|vector| dot(&query, vector));
                let mut expected: Vec<Scored> = (0..).zip(scores).collect();
                expected.sort_by(|a, b| b.1.total_cmp(&a.1));
                assert_eq!(all.nearest(&query, 10, None), expected[..10]);
            }
        }
    }
}
