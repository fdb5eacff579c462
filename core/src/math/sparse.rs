//! Symmetric matrices whose sparsity is a forest, and their LᵀDL factors, after Featherstone's "Efficient
//! factorization of the joint-space inertia matrix for branched kinematic trees".
//!
//! Row `i` holds the entries of `i`'s ancestors, root first, and then its diagonal. An ancestor's row is
//! therefore laid out as a prefix of its descendant's, so elimination adds contiguous runs and fills nothing.

use core::ops::Range;

use super::Real;

/// Which entries of a matrix are stored.
#[derive(Clone, Copy)]
pub(crate) struct Pattern<'a> {
    /// Where each row starts, and where the last one ends.
    pub(crate) starts: &'a [u32],
    /// The column of each entry.
    pub(crate) columns: &'a [u32],
}

impl<'a> Pattern<'a> {
    /// The entries of a row.
    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    /// The entries of several rows.
    #[inline(always)]
    pub(crate) fn entries(&self, rows: Range<usize>) -> Range<usize> {
        self.starts[rows.start] as usize..self.starts[rows.end] as usize
    }

    /// The diagonal entry of a row.
    #[inline(always)]
    pub(crate) fn diagonal(&self, row: usize) -> usize {
        self.starts[row + 1] as usize - 1
    }

    /// The ancestors of `row`, then `row`.
    #[inline(always)]
    pub(crate) fn chain(&self, row: usize) -> &'a [u32] {
        &self.columns[self.row(row)]
    }

    /// How many ancestors `column` has, which is its place in every row that holds it.
    #[inline(always)]
    pub(crate) fn depth(&self, column: usize) -> usize {
        self.diagonal(column) - self.starts[column] as usize
    }

    /// Replaces whole trees of a matrix by L, with the inverse of D on the diagonal.
    ///
    /// Rounding can cancel a pivot of a very stiff matrix, so none is taken below `floor` of its row.
    #[inline(always)]
    pub(crate) fn factor_above<S: Real>(
        &self,
        rows: Range<usize>,
        values: &mut [S],
        floor: impl Fn(usize) -> S,
    ) {
        for row in rows.rev() {
            let entries = self.row(row);
            let (above, rest) = values.split_at_mut(entries.start);
            let columns = &self.columns[entries.clone()];
            let Some((pivot, own)) = rest[..entries.len()].split_last_mut() else { continue };
            let inverse = S::ONE / pivot.larger(floor(row));
            *pivot = inverse;
            // Two ancestors at a time share the loads of this row.
            let mut count = own.len();
            while count >= 2 {
                let (near, far) = (own[count - 1] * inverse, own[count - 2] * inverse);
                let (before, near_row) =
                    above.split_at_mut(self.starts[columns[count - 1] as usize] as usize);
                let far_row = &mut before[self.starts[columns[count - 2] as usize] as usize..][..count - 1];
                let near_row = &mut near_row[..count];
                for place in 0..count - 1 {
                    near_row[place] -= near * own[place];
                    far_row[place] -= far * own[place];
                }
                near_row[count - 1] -= near * own[count - 1];
                (own[count - 1], own[count - 2]) = (near, far);
                count -= 2;
            }
            if count == 1 {
                let ratio = own[0] * inverse;
                above[self.starts[columns[0] as usize] as usize] -= ratio * own[0];
                own[0] = ratio;
            }
        }
    }

    /// Replaces whole trees of a positive definite matrix by their factors.
    pub(crate) fn factor<S: Real>(&self, rows: Range<usize>, values: &mut [S]) {
        stage!(S, self.factor_above(rows, values, |_| S::TINY));
    }

    /// Replaces `x` by `L⁻ᵀ x`.
    #[inline(always)]
    fn substitute_up<S: Real>(&self, rows: Range<usize>, factor: &[S], x: &mut [S]) {
        for row in rows.rev() {
            let (entries, value) = (self.starts[row] as usize..self.diagonal(row), x[row]);
            for (&column, &entry) in self.columns[entries.clone()].iter().zip(&factor[entries]) {
                x[column as usize] -= entry * value;
            }
        }
    }

    /// Replaces `x` by the matrix's inverse times `x`.
    pub(crate) fn solve<S: Real>(&self, rows: Range<usize>, factor: &[S], x: &mut [S]) {
        stage!(S, {
            self.substitute_up(rows.clone(), factor, x);
            for row in rows {
                let entries = self.starts[row] as usize..self.diagonal(row);
                let mut value = x[row] * factor[entries.end];
                for (&column, &entry) in self.columns[entries.clone()].iter().zip(&factor[entries]) {
                    value -= entry * x[column as usize];
                }
                x[row] = value;
            }
        });
    }

    /// `xᵀ A⁻¹ x`, from the factors of A. Leaves `x` zero.
    pub(crate) fn inverse_form<S: Real>(&self, rows: Range<usize>, factor: &[S], x: &mut [S]) -> S {
        self.substitute_up(rows.clone(), factor, x);
        rows.fold(S::ZERO, |sum, row| {
            sum + core::mem::take(&mut x[row]).squared() * factor[self.diagonal(row)]
        })
    }

    /// Writes the matrix times `x` to `product`.
    pub(crate) fn multiply<S: Real>(&self, rows: Range<usize>, values: &[S], x: &[S], product: &mut [S]) {
        stage!(S, {
            let product = &mut product[..x.len()];
            for row in rows {
                let (entries, own) = (self.starts[row] as usize..self.diagonal(row), x[row]);
                let mut sum = values[entries.end] * own;
                for (&column, &entry) in self.columns[entries.clone()].iter().zip(&values[entries]) {
                    sum += entry * x[column as usize];
                    product[column as usize] += entry * own;
                }
                product[row] = sum;
            }
        });
    }

    /// Adds `scale · v vᵀ`, for a sparse `v` whose ascending `indices` lie on one chain.
    #[inline(always)]
    pub(crate) fn add_outer<S: Real>(&self, values: &mut [S], indices: &[u32], v: &[S], scale: S) {
        for (count, (&row, &entry)) in indices.iter().zip(v).enumerate() {
            let (row, scaled) = (&mut values[self.row(row as usize)], entry * scale);
            for (&column, &other) in indices[..=count].iter().zip(v) {
                row[self.depth(column as usize)] += scaled * other;
            }
        }
    }
}

/// Solves a small unsymmetric system whose diagonal dominates, in place.
#[inline(always)]
pub(crate) fn solve_dense<S: Real, const N: usize>(matrix: &mut [[S; N]; N], x: &mut [S; N]) {
    for pivot in 0..N {
        matrix[pivot][pivot] = S::ONE / matrix[pivot][pivot];
        let source = matrix[pivot];
        for row in pivot + 1..N {
            let ratio = matrix[row][pivot] * source[pivot];
            for column in pivot + 1..N {
                matrix[row][column] -= ratio * source[column];
            }
            x[row] -= ratio * x[pivot];
        }
    }
    for row in (0..N).rev() {
        for column in row + 1..N {
            x[row] -= matrix[row][column] * x[column];
        }
        x[row] *= matrix[row][row];
    }
}
