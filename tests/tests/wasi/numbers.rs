//! The runtime reads and prints numbers exactly.

use quad_ir::interp::Bril;

use crate::host::{self, End};
use crate::{compile, output, parse};

fn edge_doubles() -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut numbers =
        vec![0.0, -0.0, 0.1, 1e22, 1e23, f64::MAX, f64::MIN_POSITIVE, 5e-324, f64::INFINITY, -f64::NAN];
    // Ties at the last printed digit, in both forms.
    numbers.extend([1.0, -3.0, 5.0].map(|odd| odd / 262_144.0));
    numbers.extend([1e10 + 1.0 / 256.0, 1e10 + 3.0 / 256.0]);
    // Around the changes of form, and where rounding carries into a new digit.
    for centre in [1e10_f64, 1e-10, 1.0, 1e153, 1e-14, 1e-305] {
        numbers.extend((-20..=20).map(|step| f64::from_bits(centre.to_bits().wrapping_add_signed(step))));
    }
    numbers.extend((0..200).map(|_| f64::from_bits(rng.u64(..))));
    numbers.extend((0..200).map(|_| (rng.f64() - 0.5) * 10_f64.powi(rng.i32(-12..12))));
    numbers
}

#[test]
fn doubles_print_as_in_the_interpreter() {
    let binary = compile(&parse("func main(bits: long) { print bitcast(bits) }"));
    for number in edge_doubles() {
        let bits = (number.to_bits() as i64).to_string();
        assert_eq!(output(&binary, &[&bits]), format!("{}\n", Bril(number)), "{number:e}");
    }
}

#[test]
fn floating_arguments_are_rounded_correctly() {
    let doubles = compile(&parse("func main(x: double) { print bitcast(x) }"));
    let floats = compile(&parse("func main(x: float) { print bitcast(x) }"));
    let zeros = "0".repeat(900);
    let fixed = "4 -0 .5 5. +1E+2 -inf 1e-999999999999 0e999999 9007199254740993 9007199254740995 16777217 \
                 1.00000005960464477539062501 2.4703282292062327e-324 2.4703282292062328e-324 7.1e-46 \
                 1.7976931348623158e308 2.2250738585072011e-308";
    let mut texts: Vec<String> = fixed.split(' ').map(String::from).collect();
    texts.extend([format!("9007199254740993.{zeros}1"), format!("0.{zeros}3e900"), format!("3{zeros}e-901")]);
    texts.extend(
        edge_doubles().iter().step_by(9).filter(|it| it.is_finite()).map(|number| format!("{number:e}")),
    );
    for text in &texts {
        let (wide, narrow): (f64, f32) = (text.parse().unwrap(), text.parse().unwrap());
        assert_eq!(output(&doubles, &[text]), format!("{}\n", wide.to_bits() as i64), "{text}");
        if narrow.is_finite() {
            assert_eq!(output(&floats, &[text]), format!("{}\n", narrow.to_bits() as i32), "{text}");
        }
    }
}

#[test]
fn other_arguments_come_back_as_they_were_written() {
    let binary = compile(&parse("func main(i: int, l: long, b: bool, c: char) { print i, l, b, c }"));
    for line in [
        "-2147483648 -9223372036854775808 true é",
        "2147483647 9223372036854775807 false 😀",
        "0 -1 true €",
        "10 100 false -",
    ] {
        assert_eq!(output(&binary, &Vec::from_iter(line.split(' '))), format!("{line}\n"));
    }
}

#[test]
fn a_bad_command_line_is_refused() {
    let cases: [(&str, &[&str]); 6] = [
        ("int", &["2147483648", "", "-", "1.0", "1x"]),
        ("long", &["9223372036854775808", "-9223372036854775809", "18446744073709551617"]),
        ("bool", &["1", "tru", "truer"]),
        ("char", &["", "ab", "éa"]),
        ("double", &["", ".", "1e", "1e309", "1e999999999999", "1.2.3", "infinite"]),
        ("float", &["1e39"]),
    ];
    for (ty, words) in cases {
        let binary = compile(&parse(&format!("func main(x: {ty}) {{ print x }}")));
        for arguments in words.chunks(1).chain([&[][..], &["1", "1"]]) {
            let (end, world) = host::run(&binary, arguments, b"");
            assert_eq!((end, &world.output[..]), (End::Exited(2), &b""[..]), "{ty} {arguments:?}");
            assert_eq!(world.errors, format!("expected the arguments x: {ty}\n").as_bytes());
        }
    }
}
