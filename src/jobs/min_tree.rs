//! A row of keys in which the first small one is found in logarithmic time.

/// Eight keys fill a cache line.
const FAN: usize = 8;

/// Level 0 holds the keys, and each further level the least of every block below. An absent key is infinite.
pub(super) struct MinTree(Vec<Vec<[f64; FAN]>>);

impl MinTree {
    pub fn new(places: usize) -> Self {
        let above = |&blocks: &usize| (blocks > 1).then(|| blocks.div_ceil(FAN));
        let sizes = std::iter::successors(Some(places.div_ceil(FAN).max(1)), above);
        Self(sizes.map(|blocks| vec![[f64::INFINITY; FAN]; blocks]).collect())
    }

    pub fn insert(&mut self, mut place: usize, key: f64) {
        for level in &mut self.0 {
            let slot = &mut level[place / FAN][place % FAN];
            if *slot <= key {
                return;
            }
            *slot = key;
            place /= FAN;
        }
    }

    pub fn remove(&mut self, mut place: usize) {
        let mut key = f64::INFINITY;
        for level in &mut self.0 {
            let block = &mut level[place / FAN];
            if std::mem::replace(&mut block[place % FAN], key) == key {
                return;
            }
            key = block.iter().fold(key, |least, &it| if it < least { it } else { least });
            place /= FAN;
        }
    }

    pub fn first_within(&self, most: u32) -> Option<usize> {
        self.first(|key| key <= f64::from(most))
    }

    /// The first place whose key is small enough. Infinity must not be.
    pub fn first(&self, small_enough: impl Fn(f64) -> bool) -> Option<usize> {
        self.0.iter().rev().try_fold(0, |block, level| {
            Some(block * FAN + level[block].iter().position(|&key| small_enough(key))?)
        })
    }
}
