//! The sort's comparators, on groups of four rows. This code has no division, not even of a length,
//! so a disassembly can show that no secret is divided.

use crate::lanes::{Kernel, Lanes, Quad};

/// The words in a row, and how many of them are its key.
#[derive(Clone, Copy)]
pub struct Shape {
    pub width: usize,
    pub key: usize,
}

pub enum Work<'a> {
    Sort(&'a mut [Quad]),
    /// Merges the quads, given the length that they would have with a power of two of groups.
    Merge(&'a mut [Quad], usize),
    /// Compares each row of the first part with its mirror image in the second.
    Flip(&'a mut [Quad], &'a mut [Quad]),
    /// Compares each row of the first part with the same row of the second.
    Halve(&'a mut [Quad], &'a mut [Quad]),
    /// A `Halve` of the whole, and then one of each half.
    Quarter([&'a mut [Quad]; 4]),
}

/// One pass of the network. `WIDTH` and `KEY` repeat the shape as constants, or are zero.
pub struct Pass<'a, const WIDTH: usize, const KEY: usize>(pub Shape, pub Work<'a>);

#[derive(Clone, Copy)]
struct Network<L, const WIDTH: usize, const KEY: usize>(Shape, std::marker::PhantomData<L>);

/// Runs `$body` on groups, which are copied to registers if their width is known.
macro_rules! on {
    ($($group:ident),+ => $body:block) => {
        if WIDTH == 0 {
            $body
        } else {
            $(let mut $group = (<[Quad; WIDTH]>::try_from(&*$group).expect("one group"), $group);)+
            {
                $(let $group = &mut $group.0[..];)+
                $body
            }
            $($group.1.copy_from_slice(&$group.0);)+
        }
    };
}

/// Moves rows between the lanes of two groups.
macro_rules! shuffle {
    ($a:ident, $b:ident, $how:ident) => {
        for (a, b) in $a.iter_mut().zip($b.iter_mut()) {
            let (x, y) = L::load(*a).$how(L::load(*b));
            (*a, *b) = (x.quad(), y.quad());
        }
    };
    ($b:ident, $how:ident) => {
        for b in $b.iter_mut() {
            *b = L::load(*b).$how().quad();
        }
    };
}

impl<const WIDTH: usize, const KEY: usize> Kernel for Pass<'_, WIDTH, KEY> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let shape = if WIDTH == 0 { self.0 } else { Shape { width: WIDTH, key: KEY } };
        let network = Network::<L, WIDTH, KEY>(shape, std::marker::PhantomData);
        match self.1 {
            Work::Sort(quads) => network.sort(quads),
            Work::Merge(quads, span) => network.merge(quads, span),
            Work::Flip(low, high) => network.flip(low, high),
            Work::Halve(low, high) => network.halve(low, high),
            Work::Quarter(parts) => network.quarter(parts),
        }
    }
}

impl<L: Lanes, const WIDTH: usize, const KEY: usize> Network<L, WIDTH, KEY> {
    #[inline(always)]
    fn sort(self, quads: &mut [Quad]) {
        let width = self.0.width;
        for pair in quads.chunks_mut(2 * width) {
            let (a, b) = pair.split_at_mut(width);
            on!(a, b => { self.sort_eight(a, b) });
        }
        let mut run = 2 * width;
        while run < quads.len() {
            for runs in quads.chunks_mut(2 * run) {
                let (low, high) = runs.split_at_mut(run.min(runs.len()));
                self.flip(low, high);
            }
            self.merge(quads, run);
            run *= 2;
        }
    }

    /// Sorts each `span` of quads, which must be bitonic.
    #[inline(always)]
    fn merge(self, mut quads: &mut [Quad], mut span: usize) {
        let width = self.0.width;
        while span >= 16 * width {
            let mut rest = &mut *quads;
            while let Some(part) = rest.split_off_mut(..span) {
                let (low, high) = part.split_at_mut(span / 2);
                let ((a, b), (c, d)) = (low.split_at_mut(span / 4), high.split_at_mut(span / 4));
                self.quarter([a, b, c, d]);
            }
            self.halve_each(rest, span);
            self.halve_each(rest, span / 2);
            span /= 4;
        }
        if span == 8 * width {
            self.halve_each(quads, span);
        }
        if span >= 4 * width {
            while let Some(mut part) = quads.split_off_mut(..4 * width) {
                let [a, b, c, d] = [(); 4].map(|()| self.next(&mut part).unwrap_or_default());
                on!(a, b, c, d => {
                    self.order(a, c);
                    self.order(b, d);
                    self.order(a, b);
                    self.order(c, d);
                    self.merge_fours(a, b);
                    self.merge_fours(c, d);
                });
            }
            self.halve_each(quads, 4 * width);
        }
        for pair in quads.chunks_mut(2 * width) {
            let (a, b) = pair.split_at_mut(width);
            on!(a, b => {
                self.order(a, b);
                self.merge_fours(a, b);
            });
        }
    }

    #[inline(always)]
    fn halve_each(self, quads: &mut [Quad], span: usize) {
        for part in quads.chunks_mut(span) {
            let (low, high) = part.split_at_mut(part.len().min(span / 2));
            self.halve(low, high);
        }
    }

    #[inline(always)]
    fn halve(self, mut low: &mut [Quad], mut high: &mut [Quad]) {
        while let (Some(a), Some(b)) = (self.next(&mut low), self.next(&mut high)) {
            on!(a, b => { self.order(a, b) });
        }
    }

    #[inline(always)]
    fn quarter(self, [mut a, mut b, mut c, mut d]: [&mut [Quad]; 4]) {
        while let (Some(a), Some(b), Some(c), Some(d)) =
            (self.next(&mut a), self.next(&mut b), self.next(&mut c), self.next(&mut d))
        {
            on!(a, b, c, d => {
                self.order(a, c);
                self.order(b, d);
                self.order(a, b);
                self.order(c, d);
            });
        }
    }

    #[inline(always)]
    fn flip(self, mut low: &mut [Quad], mut high: &mut [Quad]) {
        while let Some(b) = self.next(&mut high) {
            let a = low.split_off_mut(low.len() - self.0.width..).expect("low is no shorter");
            on!(a, b => { self.mirror(a, b) });
        }
    }

    #[inline(always)]
    fn next<'a>(self, quads: &mut &'a mut [Quad]) -> Option<&'a mut [Quad]> {
        quads.split_off_mut(..self.0.width)
    }

    #[inline(always)]
    fn sort_eight(self, a: &mut [Quad], b: &mut [Quad]) {
        self.order_neighbours(a, b);
        shuffle!(a, b, halves);
        shuffle!(b, swapped);
        self.order(a, b);
        shuffle!(b, swapped);
        self.order_neighbours(a, b);
        shuffle!(a, b, halves);
        self.mirror(a, b);
        self.merge_fours(a, b);
    }

    #[inline(always)]
    fn merge_fours(self, a: &mut [Quad], b: &mut [Quad]) {
        shuffle!(a, b, halves);
        self.order(a, b);
        self.order_neighbours(a, b);
        shuffle!(a, b, halves);
    }

    #[inline(always)]
    fn order_neighbours(self, a: &mut [Quad], b: &mut [Quad]) {
        shuffle!(a, b, pairs);
        self.order(a, b);
        shuffle!(a, b, pairs);
    }

    #[inline(always)]
    fn mirror(self, a: &mut [Quad], b: &mut [Quad]) {
        shuffle!(b, reversed);
        self.order(a, b);
        shuffle!(b, reversed);
    }

    /// In each lane, leaves the lesser row in `a`. Equal rows stay where they are.
    #[inline(always)]
    fn order(self, a: &mut [Quad], b: &mut [Quad]) {
        let last = self.0.key - 1;
        let mut swap = L::load(b[last]).less(L::load(a[last]));
        for word in (0..last).rev() {
            let (x, y) = (L::load(a[word]), L::load(b[word]));
            swap = y.less(x).or(y.equal(x).and(swap));
        }
        for (a, b) in a.iter_mut().zip(b) {
            let (x, y) = (L::load(*a), L::load(*b));
            let difference = x.xor(y).and(swap);
            (*a, *b) = (x.xor(difference).quad(), y.xor(difference).quad());
        }
    }
}
