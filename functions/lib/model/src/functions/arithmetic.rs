//! Functions of numbers.

use serde_json::Value;

use super::{Outcome, arguments, from_number, integer, list, number, plain};

const LONGEST_FORMULA: usize = 512;

fn numbers(value: &Value) -> Result<Vec<f64>, String> {
    list(value)?.iter().map(|item| number(item).ok_or_else(|| "needs numbers".into())).collect()
}

fn rounded(found: f64, digits: &Value) -> Outcome {
    let digits = integer(digits).filter(|digits| (0..=15).contains(digits));
    let text = format!("{found:.*}", digits.ok_or("needs from 0 to 15 decimal places")? as usize);
    Ok(from_number(number(&text.into()).ok_or("divides by zero, or overflows")?))
}

pub fn largest(value: &Value) -> Outcome {
    Ok(from_number(numbers(value)?.into_iter().reduce(f64::max).ok_or("needs numbers")?))
}

pub fn smallest(value: &Value) -> Outcome {
    Ok(from_number(numbers(value)?.into_iter().reduce(f64::min).ok_or("needs numbers")?))
}

pub fn average(value: &Value) -> Outcome {
    let [digits, items] = arguments(value, "decimal places, numbers")?;
    let items = numbers(items)?;
    rounded(items.iter().sum::<f64>() / items.len() as f64, digits)
}

pub fn calculate(value: &Value) -> Outcome {
    let (formula, digits, given) = match list(value)? {
        [formula, digits] => (plain(formula), digits, Vec::new()),
        [formula, digits, given] => (plain(formula), digits, numbers(given)?),
        _ => return Err("takes [formula, decimal places, numbers]".into()),
    };
    if formula.len() > LONGEST_FORMULA {
        return Err(format!("takes a formula of at most {LONGEST_FORMULA} characters"));
    }
    let mut formula = Formula { rest: &formula, given: &given };
    let result = formula.sum().filter(|_| formula.rest.trim().is_empty());
    rounded(result.ok_or("needs a formula of numbers, {0}, brackets and + - * / // % **")?, digits)
}

struct Formula<'a> {
    rest: &'a str,
    given: &'a [f64],
}

impl Formula<'_> {
    fn take(&mut self, sign: &str) -> bool {
        self.rest.trim_start().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn take_any<'s>(&mut self, signs: &[&'s str]) -> Option<&'s str> {
        signs.iter().copied().find(|sign| self.take(sign))
    }

    fn sum(&mut self) -> Option<f64> {
        let mut total = self.product()?;
        while let Some(sign) = self.take_any(&["+", "-"]) {
            total += self.product()? * if sign == "+" { 1.0 } else { -1.0 };
        }
        Some(total)
    }

    fn product(&mut self) -> Option<f64> {
        let mut total = self.power()?;
        while let Some(sign) = self.take_any(&["*", "//", "/", "%"]) {
            let next = self.power()?;
            total = match sign {
                "*" => total * next,
                "/" => total / next,
                "//" => (total / next).floor(),
                _ => total - next * (total / next).floor(),
            };
        }
        Some(total)
    }

    fn power(&mut self) -> Option<f64> {
        if self.take("-") {
            return Some(-self.power()?);
        }
        let base = self.operand()?;
        Some(if self.take("**") { base.powf(self.power()?) } else { base })
    }

    fn operand(&mut self) -> Option<f64> {
        if self.take("(") {
            return self.sum().filter(|_| self.take(")"));
        }
        let is_given = self.take("{");
        let text = self.rest.trim_start();
        let digits;
        (digits, self.rest) = text
            .split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        match is_given {
            true => {
                self.given.get(digits.parse::<usize>().ok()?).copied().filter(|_| self.take("}"))
            }
            false => digits.parse().ok(),
        }
    }
}
