//! Holds every path of the batch evaluator to the row evaluator.

use std::sync::Arc;

use apace_expr::{Arithmetic, Comparison, Pattern, ValueSet};
use apace_value::{Decimal, FieldType};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const ROWS: usize = 70;
const SCALES: [u8; 4] = [0, 2, 4, 1];
const DOUBLES: Slot = 4;
const TEXT: Type = Type::sized(FieldType::Varchar, 12);

fn units(most: i128) -> impl Strategy<Value = i128> {
    prop_oneof![-3..=3i128, -most..=most]
}

fn text(pattern: &'static str) -> impl Strategy<Value = Value<'static>> {
    pattern.prop_map(|text| text.into_bytes().into())
}

fn column(ty: Type, value: impl Strategy<Value = Value<'static>>) -> impl Strategy<Value = Column> {
    (vec(value, ROWS), proptest::option::of(vec(proptest::bool::weighted(0.2), ROWS))).prop_map(
        move |(values, nulls)| {
            Column::from_values(ty, values).with_nulls(nulls.map(|nulls| Bitmap::from_fn(ROWS, |row| nulls[row])))
        },
    )
}

/// Numbers in lanes of each width, doubles, and text that is fixed, ragged and coded.
fn batch() -> impl Strategy<Value = Batch> {
    let exact = |slot: usize, most: i128| {
        let ty = Type::numeric(30, SCALES[slot]);
        column(ty, units(most).prop_map(move |units| ty.value_of(units))).boxed()
    };
    let coded = (column(TEXT, text("[ab ]{3}")), vec(0..5u8, ROWS)).prop_map(|(mut column, codes)| {
        let dictionary = Arc::new((0..5).map(|row| column.text(row)).collect());
        column.data = Data::Coded { codes, dictionary, uses_every_code: false };
        column
    });
    let columns = vec![
        exact(0, 300),
        exact(1, i32::MAX.into()),
        exact(2, i64::MAX.into()),
        exact(3, 1 << 70),
        column(Type::DOUBLE, (-9..9).prop_map(|tenths| Value::Double(f64::from(tenths) / 10.0))).boxed(),
        column(TEXT, text("a{7}[ab ]{3}|[ab ]{10}")).boxed(),
        column(TEXT, text("[ab \x01]{0,4}")).boxed(),
        coded.boxed(),
    ];
    (columns, proptest::option::of(vec(proptest::bool::weighted(0.3), ROWS))).prop_map(|(columns, selected)| Batch {
        rows: ROWS,
        selection: selected.map(|selected| Bitmap::from_fn(ROWS, |row| selected[row])),
        columns: columns.into_iter().map(|column| Some(Arc::new(column))).collect(),
    })
}

fn number_constant() -> impl Strategy<Value = Expr> {
    (units(400), 0..4u8)
        .prop_map(|(units, scale)| Expr::constant(Value::Number(Decimal::new(units, scale)), Type::numeric(9, scale)))
}

fn number() -> impl Strategy<Value = Expr> {
    use Arithmetic::*;
    let leaf = prop_oneof![
        4 => (0..4usize).prop_map(|slot| Expr::column(slot, Type::numeric(30, SCALES[slot]))),
        1 => Just(Expr::column(DOUBLES, Type::DOUBLE)),
        3 => number_constant(),
    ];
    leaf.prop_recursive(2, 6, 2, |inner| {
        let result = |left: &Expr, right: &Expr, scale| {
            if [left.ty, right.ty].contains(&Type::DOUBLE) { Type::DOUBLE } else { Type::numeric(30, scale) }
        };
        prop_oneof![
            4 => (select(vec![Add, Subtract, Multiply, Divide, Remainder]), inner.clone(), inner.clone()).prop_map(move |(op, left, right)| {
                let scale = if op == Multiply { left.ty.scale + right.ty.scale } else { left.ty.scale.max(right.ty.scale) };
                let ty = result(&left, &right, scale);
                Expr::call(Op::Arithmetic(op), vec![left, right], ty)
            }),
            1 => inner.clone().prop_map(|operand| Expr::call(Op::Negate, vec![operand.clone()], operand.ty)),
            1 => (inner, select(vec![Type::DOUBLE, Type::INTEGER, Type::MONEY])).prop_map(|(operand, ty)| Expr::call(Op::Convert, vec![operand], ty)),
        ]
    })
}

fn condition() -> impl Strategy<Value = Expr> {
    use Comparison::*;
    let test = |op, operands| Expr::call(op, operands, Type::LOGICAL);
    let tests_of = move |operand: BoxedStrategy<Expr>, constant: BoxedStrategy<Expr>| {
        let set = vec(constant.clone(), 1..30)
            .prop_map(|list| Arc::new(ValueSet::new(list.iter().filter_map(Expr::as_constant).cloned().collect())));
        prop_oneof![
            3 => (select(vec![Equal, NotEqual, Less, AtMost, Greater, AtLeast]), vec(operand.clone(), 2))
                .prop_map(move |(how, operands)| test(Op::Compare(how), operands)),
            1 => (operand.clone(), constant.clone(), constant).prop_map(move |(a, b, c)| test(Op::Between, vec![a, b, c])),
            1 => (operand.clone(), set).prop_map(move |(operand, set)| test(Op::In(set), vec![operand])),
            1 => (operand, select(vec![Op::IsNull, Op::IsEmpty])).prop_map(move |(operand, op)| test(op, vec![operand])),
        ]
    };
    let text_constant = text("(a{7})?[ab ]{0,4}").prop_map(|value| Expr::constant(value, TEXT)).boxed();
    let text_column = (5..8usize).prop_map(|slot| Expr::column(slot, TEXT));
    let joined =
        (text_column.clone(), text_constant.clone()).prop_map(|(a, b)| Expr::call(Op::Concatenate, vec![a, b], TEXT));
    let leaf = prop_oneof![
        3 => tests_of(number().boxed(), number_constant().boxed()),
        2 => tests_of(prop_oneof![text_column.clone(), text_constant.clone(), joined].boxed(), text_constant),
        1 => (text_column, "[ab%_]{0,3}").prop_map(move |(text, like)| test(Op::Like(Arc::new(Pattern::new(like.as_bytes(), None))), vec![text])),
    ];
    leaf.prop_recursive(2, 5, 3, move |inner| {
        prop_oneof![
            vec(inner.clone(), 2..4).prop_map(|terms| Expr { node: Node::And(terms), ty: Type::LOGICAL }),
            vec(inner.clone(), 2..4).prop_map(|terms| Expr { node: Node::Or(terms), ty: Type::LOGICAL }),
            prop_oneof![vec(inner.clone(), 3), vec(inner.clone(), 5)]
                .prop_map(|parts| Expr { node: Node::Case(parts), ty: Type::LOGICAL }),
            inner.prop_map(move |operand| test(Op::Not, vec![operand])),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
    #[test]
    fn equals_the_row_evaluator(batch in batch(), exprs in vec(prop_oneof![number(), condition()], 60)) {
        for expr in exprs {
            let rows = batch.selected_rows().into_iter().map(|row| row as usize);
            let expected: Option<Vec<_>> = rows.clone().map(|row| expr.evaluate(&BatchRow(&batch, row)).map(Value::into_owned).ok()).collect();
            let got = batch.evaluate(&expr).ok().map(|column| rows.map(|row| column.value(row).into_owned()).collect());
            prop_assert_eq!(got, expected, "{:?}", expr);
        }
    }
}
