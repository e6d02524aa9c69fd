use std::sync::Mutex;

use dualfit_matrix::zeroed;

/// The values in one page of a cache: 8 MiB of them.
const PAGE: usize = 1 << 20;

/// The values in a cache line.
pub(crate) const LINE: usize = 8;

/// Where a buffer's first whole cache line begins.
pub(crate) fn start(buffer: &[f64]) -> usize {
    buffer.as_ptr().align_offset(LINE * size_of::<f64>())
}

/// Pages that caches have finished with. Memory that is fresh from the system costs several times
/// as much to touch as a simple kernel costs to compute.
#[derive(Debug, Default)]
pub(crate) struct Pool(Mutex<Vec<Vec<f64>>>);

impl Pool {
    fn take(&self, len: usize) -> Vec<f64> {
        if len <= PAGE / 16 {
            return vec![0.0; len + LINE];
        }
        self.0.lock().ok().and_then(|mut pages| pages.pop()).unwrap_or_else(|| zeroed(PAGE + LINE))
    }
}

/// Where a row is kept: its slot, and the page and the position in it that the slot stands for.
#[derive(Debug, Clone, Copy)]
struct Place {
    slot: u32,
    page: u32,
    start: u32,
}

/// A bounded store of rows of equal length, which evicts those that have gone unused for longest.
#[derive(Debug)]
pub(crate) struct RowCache<'a> {
    pool: &'a Pool,
    width: usize,
    /// Rows start on cache lines, so that no vector load straddles two.
    stride: usize,
    rows_per_page: usize,
    capacity: usize,
    pages: Vec<Vec<f64>>,
    place_of: Vec<Option<Place>>,
    /// The row in each slot, and the time of its last use.
    slots: Vec<(usize, u64)>,
    now: u64,
}

impl<'a> RowCache<'a> {
    /// A cache for the rows of an n × n matrix, of at most `bytes`.
    pub(crate) fn new(pool: &'a Pool, n: usize, bytes: usize) -> Self {
        let (stride, values) = (n.max(1).next_multiple_of(LINE), bytes / size_of::<f64>());
        let rows_per_page = PAGE / stride;
        let capacity =
            (values / PAGE * rows_per_page + (values % PAGE / stride).min(rows_per_page)).min(n);
        let (pages, slots, place_of) = (Vec::new(), Vec::new(), vec![None; n]);
        Self {
            pool,
            width: n,
            stride,
            rows_per_page: rows_per_page.max(1),
            capacity,
            pages,
            place_of,
            slots,
            now: 0,
        }
    }

    pub(crate) fn bytes_used(&self) -> usize {
        self.slots.len() * self.stride * size_of::<f64>()
    }

    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    /// The rows that can be added without evicting any.
    pub(crate) fn room(&self) -> usize {
        self.capacity - self.slots.len()
    }

    /// The rows that can be added without evicting one that is in use.
    pub(crate) fn vacancies(&self) -> usize {
        self.room() + self.slots.iter().filter(|slot| slot.1 < self.now).count()
    }

    #[inline]
    pub(crate) fn get(&self, row: usize) -> Option<&[f64]> {
        let Place { page, start, .. } = self.place_of[row]?;
        Some(&self.pages[page as usize][start as usize..][..self.width])
    }

    /// Forgets every row, and leaves their memory to other caches.
    pub(crate) fn clear(&mut self) {
        self.slots.drain(..).for_each(|(row, _)| self.place_of[row] = None);
        if let Ok(mut pool) = self.pool.0.lock() {
            pool.extend(self.pages.drain(..).filter(|page| page.len() >= PAGE));
        }
    }

    /// Marks `rows` as in use, which protects them until the next call.
    pub(crate) fn touch(&mut self, rows: &[usize]) {
        self.now += 1;
        for place in rows.iter().filter_map(|&row| self.place_of[row]) {
            self.slots[place.slot as usize].1 = self.now;
        }
    }

    /// Makes room for as many of `rows` as fit, and returns each with the slice to fill.
    pub(crate) fn insert(&mut self, rows: &[usize]) -> Vec<(usize, &mut [f64])> {
        let fresh = self.slots.len()..self.capacity.min(self.slots.len() + rows.len());
        let mut taken = Vec::new();
        if fresh.len() < rows.len() {
            taken.extend((0..fresh.start).filter(|&slot| self.slots[slot].1 < self.now));
            taken.sort_by_key(|&slot| self.slots[slot].1);
            taken.truncate(rows.len() - fresh.len());
            taken.sort_unstable();
            taken.iter().for_each(|&slot| self.place_of[self.slots[slot].0] = None);
        }
        while self.pages.len() * self.rows_per_page < fresh.end {
            self.pages.push(self.pool.take(self.capacity.min(self.rows_per_page) * self.stride));
        }
        self.slots.resize(fresh.end, (0, 0));
        taken.extend(fresh);
        for (&slot, &row) in taken.iter().zip(rows) {
            let (page, line) = (slot / self.rows_per_page, slot % self.rows_per_page);
            let start = start(&self.pages[page]) + line * self.stride;
            let place = Place { slot: slot as u32, page: page as u32, start: start as u32 };
            (self.slots[slot], self.place_of[row]) = ((row, self.now), Some(place));
        }
        let (width, stride, rows_per_page, mut next) =
            (self.width, self.stride, self.rows_per_page, 0);
        let mut slices = self.pages.iter_mut().flat_map(|page| {
            let start = start(page);
            page[start..].chunks_exact_mut(stride).take(rows_per_page)
        });
        let slice = |(slot, &row): (usize, &usize)| {
            let slice = slices.nth(slot - next)?;
            next = slot + 1;
            Some((row, &mut slice[..width]))
        };
        taken.into_iter().zip(rows).filter_map(slice).collect()
    }
}

impl Drop for RowCache<'_> {
    fn drop(&mut self) {
        self.clear();
    }
}
