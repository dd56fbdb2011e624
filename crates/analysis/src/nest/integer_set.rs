//! Decides whether linear constraints have a solution in the integers, by Pugh's Omega test.
//!
//! Equalities are solved first. Then Fourier-Motzkin elimination removes one unknown at a time. That
//! is exact over the integers if each pair of bounds has a factor of 1, as nearly all in a loop nest
//! do. Otherwise the *real shadow* may show that there is no solution and the *dark shadow* that there
//! is one, and any solution between the two lies on one of a few planes next to a lower bound.

use hir_core::SmallVec;
use num_integer::Integer;

/// The constant term, and then the factor of each unknown.
pub(super) type Row = SmallVec<[i64; 16]>;

/// The most inequalities that elimination may lead to.
const MOST_ROWS: usize = 256;

/// The search has used up its fuel, or a number has become too large.
#[derive(Debug)]
pub(super) struct TooHard;

/// The integer points at which some rows are zero and others are not negative. All rows have one
/// length.
#[derive(Clone, Debug, Default)]
pub(super) struct IntegerSet {
    pub equalities: Vec<Row>,
    pub inequalities: Vec<Row>,
}

/// Returns `first * first_factor + second * second_factor`.
fn combine(
    first: &Row,
    first_factor: i64,
    second: &Row,
    second_factor: i64,
) -> Result<Row, TooHard> {
    let mut row = first.clone();
    for (number, &other) in row.iter_mut().zip(second) {
        let exact = i128::from(*number) * i128::from(first_factor)
            + i128::from(other) * i128::from(second_factor);
        if exact.unsigned_abs() > i64::MAX as u128 {
            return Err(TooHard);
        }
        *number = exact as i64;
    }
    Ok(row)
}

/// Returns the greatest common divisor of the row's factors, which is 0 if it has none.
fn common_divisor(row: &Row) -> i64 {
    let mut divisor = 0;
    for factor in row[1..].iter().filter(|&&factor| factor != 0) {
        divisor = if factor.abs() == 1 {
            1
        } else {
            factor.gcd(&divisor)
        };
        if divisor == 1 {
            break;
        }
    }
    divisor
}

/// Divides `row` by a positive `divisor` of its factors, and rounds the constant down.
fn divide(row: &mut Row, divisor: i64) {
    if divisor > 1 {
        for number in row {
            *number = number.div_euclid(divisor);
        }
    }
}

/// The bounds that a set of inequalities puts on one unknown.
#[derive(Clone, Copy, Default)]
struct BoundCount {
    lower: usize,
    upper: usize,
    greatest_lower_factor: i64,
    greatest_upper_factor: i64,
}

impl BoundCount {
    /// Whether eliminating the unknown loses nothing over the integers.
    fn is_exact(self) -> bool {
        self.greatest_lower_factor <= 1 || self.greatest_upper_factor <= 1
    }
}

/// The projection of a set along one unknown.
#[derive(Clone, Copy, PartialEq)]
enum Shadow {
    /// The points above which the set has a rational point.
    Real,
    /// The points above which the set is thick enough to be sure of an integer point.
    Dark,
}

impl IntegerSet {
    /// Whether the set has a point. Each row that is looked at uses up some of `fuel`.
    pub(super) fn has_point(mut self, fuel: &mut u64) -> Result<bool, TooHard> {
        loop {
            let row_count = self.equalities.len() + self.inequalities.len();
            *fuel = fuel.checked_sub(row_count as u64 + 1).ok_or(TooHard)?;
            if let Some(equality) = self.equalities.pop() {
                if !self.solve(equality)? {
                    return Ok(false);
                }
                continue;
            }
            if !self.tighten() {
                return Ok(false);
            }

            let Some((column, bounds)) = self.cheapest_unknown() else {
                return Ok(true);
            };
            if !bounds.is_exact() {
                return self.has_point_along(column, bounds, fuel);
            }
            self = self.shadow(column, Shadow::Real)?;
        }
    }

    /// Takes one step towards removing an unknown by `equality`. Returns whether the equality may
    /// have a solution.
    fn solve(&mut self, mut equality: Row) -> Result<bool, TooHard> {
        let divisor = common_divisor(&equality);
        if divisor == 0 || equality[0] % divisor != 0 {
            return Ok(equality[0] == 0);
        }
        divide(&mut equality, divisor);

        let pivot = (1..equality.len())
            .filter(|&column| equality[column] != 0)
            .min_by_key(|&column| equality[column].abs())
            .expect("the divisor of no factors is 0");
        let pivot_factor = equality[pivot];
        if pivot_factor.abs() == 1 {
            for row in self.rows_with(pivot) {
                *row = combine(row, 1, &equality, -row[pivot] * pivot_factor)?;
            }
            return Ok(true);
        }

        // Shifting the pivot by multiples of the other unknowns leaves only the remainders of their
        // factors. As in Euclid's algorithm, some factor becomes 1 in the end.
        let mut shift: Row = equality
            .iter()
            .map(|factor| factor / pivot_factor)
            .collect();
        shift[pivot] = 0;
        self.equalities.push(equality);
        for row in self.rows_with(pivot) {
            *row = combine(row, 1, &shift, -row[pivot])?;
        }
        Ok(true)
    }

    fn rows_with(&mut self, column: usize) -> impl Iterator<Item = &mut Row> {
        let rows = self.equalities.iter_mut().chain(&mut self.inequalities);
        rows.filter(move |row| row[column] != 0)
    }

    /// Reduces each inequality, and keeps only the strongest of parallel ones. Returns false if one
    /// can never hold.
    fn tighten(&mut self) -> bool {
        let mut kept = Vec::<Row>::with_capacity(self.inequalities.len());
        for mut row in self.inequalities.drain(..) {
            let divisor = common_divisor(&row);
            if divisor == 0 {
                if row[0] < 0 {
                    return false;
                }
                continue;
            }
            divide(&mut row, divisor);
            match kept.iter_mut().find(|other| other[1..] == row[1..]) {
                Some(parallel) => parallel[0] = parallel[0].min(row[0]),
                None => kept.push(row),
            }
        }
        self.inequalities = kept;
        true
    }

    /// Returns the unknown whose elimination is exact if any is, and gives the fewest rows.
    fn cheapest_unknown(&self) -> Option<(usize, BoundCount)> {
        let width = self.inequalities.first()?.len();
        let mut counts: SmallVec<[_; 16]> = hir_core::smallvec![BoundCount::default(); width];
        for row in &self.inequalities {
            for (count, &factor) in counts.iter_mut().zip(row) {
                if factor > 0 {
                    count.lower += 1;
                    count.greatest_lower_factor = count.greatest_lower_factor.max(factor);
                } else if factor < 0 {
                    count.upper += 1;
                    count.greatest_upper_factor = count.greatest_upper_factor.max(-factor);
                }
            }
        }
        let unknowns = counts.into_iter().enumerate().skip(1);
        unknowns
            .filter(|(_, count)| count.lower + count.upper > 0)
            .min_by_key(|(_, count)| (!count.is_exact(), count.lower * count.upper))
    }

    /// Eliminates the unknown at `column`, by pairing each lower bound with each upper bound.
    fn shadow(mut self, column: usize, shadow: Shadow) -> Result<Self, TooHard> {
        let bounds: Vec<_> = self
            .inequalities
            .extract_if(.., |row| row[column] != 0)
            .collect();
        for lower in bounds.iter().filter(|row| row[column] > 0) {
            for upper in bounds.iter().filter(|row| row[column] < 0) {
                let mut row = combine(lower, -upper[column], upper, lower[column])?;
                if shadow == Shadow::Dark {
                    let margin = (lower[column] - 1).checked_mul(-upper[column] - 1);
                    let constant = margin.and_then(|margin| row[0].checked_sub(margin));
                    row[0] = constant.ok_or(TooHard)?;
                }
                self.inequalities.push(row);
            }
            if self.inequalities.len() > MOST_ROWS {
                return Err(TooHard);
            }
        }
        Ok(self)
    }

    /// Whether the set has a point, where eliminating the unknown at `column` is not exact.
    fn has_point_along(
        self,
        column: usize,
        bounds: BoundCount,
        fuel: &mut u64,
    ) -> Result<bool, TooHard> {
        if !self.clone().shadow(column, Shadow::Real)?.has_point(fuel)? {
            return Ok(false);
        }
        if self.clone().shadow(column, Shadow::Dark)?.has_point(fuel)? {
            return Ok(true);
        }

        let upper_factor = i128::from(bounds.greatest_upper_factor);
        for lower in self.inequalities.iter().filter(|row| row[column] > 0) {
            let lower_factor = i128::from(lower[column]);
            let farthest =
                (upper_factor * lower_factor - upper_factor - lower_factor) / upper_factor;
            for distance in 0..=farthest as i64 {
                let mut plane = lower.clone();
                plane[0] = plane[0].checked_sub(distance).ok_or(TooHard)?;
                let mut splinter = self.clone();
                splinter.equalities.push(plane);
                if splinter.has_point(fuel)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: i64 = 6;

    fn random_row(random: &mut fastrand::Rng) -> Row {
        let mut row: Row = (0..4).map(|_| random.i64(-7..=7)).collect();
        row[0] = random.i64(-20..=20);
        row
    }

    fn has_point_by_search(set: &IntegerSet) -> bool {
        let range = || -LIMIT..=LIMIT;
        let mut points =
            range().flat_map(|x| range().flat_map(move |y| range().map(move |z| [1, x, y, z])));
        points.any(|point| {
            let value = |row: &Row| row.iter().zip(point).map(|(a, b)| a * b).sum::<i64>();
            set.equalities.iter().all(|row| value(row) == 0)
                && set.inequalities.iter().all(|row| value(row) >= 0)
        })
    }

    #[test]
    fn agrees_with_a_search_of_every_point() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut empty_count = 0;
        for _ in 0..1500 {
            let mut set = IntegerSet::default();
            for column in 1..4 {
                for sign in [1, -1] {
                    let mut side: Row = hir_core::smallvec![LIMIT, 0, 0, 0];
                    side[column] = sign;
                    set.inequalities.push(side);
                }
            }
            for _ in 0..random.usize(2..6) {
                set.inequalities.push(random_row(&mut random));
            }
            for _ in 0..random.usize(0..3) {
                set.equalities.push(random_row(&mut random));
            }

            let expected = has_point_by_search(&set);
            empty_count += usize::from(!expected);
            let found = set.clone().has_point(&mut 1_000_000).unwrap();
            assert_eq!(found, expected, "{set:?}");
        }
        assert!((300..1200).contains(&empty_count), "{empty_count}");
    }
}
