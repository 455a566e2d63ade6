//! The five operators on numbers and dates. The result's type says which arithmetic applies.

use apace_value::{Decimal, Error, FieldType, POWERS_OF_TEN, Result, ace};

use crate::{Class, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Arithmetic {
    pub fn divides(self) -> bool {
        matches!(self, Self::Divide | Self::Remainder)
    }

    #[inline(always)]
    pub fn on_doubles(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Remainder => left % right,
        }
    }

    pub(crate) fn apply(self, left: &Value, right: &Value, ty: Type) -> Result<Value<'static>> {
        if self.divides() && right.is_empty() {
            return Err(Error::new(ace::AE_SQL_DIVISION_BY_ZERO, "Division by zero"));
        }
        if ty.class() != Class::Double {
            return ty.checked(self.on_decimals(left.decimal(), right.decimal(), ty));
        }
        match self.on_doubles(left.double(), right.double()) {
            result if result.is_finite() => Ok(Value::Double(result)),
            _ => Err(Error::new(ace::AE_INVALID_VALUE, "A result is too large for a double")),
        }
    }

    fn on_decimals(self, left: Decimal, right: Decimal, ty: Type) -> Option<i128> {
        let rounds = ty.kind == FieldType::Money;
        let scale = left.scale.max(right.scale);
        let result = match self {
            Self::Add => Decimal::new(left.cut_to(scale)?.checked_add(right.cut_to(scale)?)?, scale),
            Self::Subtract => Decimal::new(left.cut_to(scale)?.checked_sub(right.cut_to(scale)?)?, scale),
            Self::Remainder => Decimal::new(left.cut_to(scale)?.checked_rem(right.cut_to(scale)?)?, scale),
            Self::Multiply => Decimal::new(left.units.checked_mul(right.units)?, left.scale.checked_add(right.scale)?),
            Self::Divide => {
                let scale = ty.scale + u8::from(rounds);
                Decimal::new(divide_units(left, right, scale)?, scale)
            }
        };
        if rounds { result.round_to(ty.scale) } else { result.cut_to(ty.scale) }
    }
}

/// The quotient's units at that scale, cut toward zero. `None` on overflow, and for a zero divisor.
pub fn divide_units(dividend: Decimal, divisor: Decimal, scale: u8) -> Option<i128> {
    let wanted = usize::from(scale) + usize::from(divisor.scale);
    let Some(shift) = wanted.checked_sub(dividend.scale.into()) else {
        return dividend.cut_to(wanted as u8)?.checked_div(divisor.units);
    };
    if let Some(shifted) = POWERS_OF_TEN.get(shift).and_then(|&power| dividend.units.checked_mul(power)) {
        return shifted.checked_div(divisor.units);
    }
    // Long division, since the shifted dividend overflows where the quotient need not.
    let (mut quotient, mut rest) = (dividend.units.checked_div(divisor.units)?, dividend.units % divisor.units);
    for _ in 0..shift {
        rest = rest.checked_mul(10)?;
        quotient = quotient.checked_mul(10)?.checked_add(rest / divisor.units)?;
        rest %= divisor.units;
    }
    Some(quotient)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(units: i128, scale: u8) -> Value<'static> {
        Value::Number(Decimal::new(units, scale))
    }

    #[test]
    fn division_cuts_but_money_rounds() {
        let divide = |ty| Arithmetic::Divide.apply(&number(-2, 0), &number(300, 2), ty).unwrap();
        assert_eq!(divide(Type::numeric(5, 4)), number(-6666, 4));
        assert_eq!(divide(Type::MONEY), number(-6667, 4));
    }

    #[test]
    fn divides_where_the_shifted_dividend_overflows() {
        let large = POWERS_OF_TEN[28];
        let quotient = divide_units(Decimal::new(-2 * large, 0), Decimal::new(3 * large, 0), 20);
        assert_eq!(quotient, Some(-66_666_666_666_666_666_666));
    }

    #[test]
    fn faults_have_the_vendors_codes() {
        let code = |op: Arithmetic, left, right, ty| op.apply(&left, &right, ty).unwrap_err().code();
        assert_eq!(code(Arithmetic::Remainder, number(1, 0), number(0, 2), Type::numeric(3, 2)), 2153);
        assert_eq!(code(Arithmetic::Multiply, number(65536, 0), number(65536, 0), Type::INTEGER), 2231);
        let large = || number(POWERS_OF_TEN[25], 0);
        assert_eq!(code(Arithmetic::Multiply, large(), large(), Type::numeric(31, 0)), 2232);
    }
}
