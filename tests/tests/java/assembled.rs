//! Bytecode that today's `javac` does not write.

use quad_ir::interp::{Interpreter, Outcome};
use quad_ir::{Const, Diagnostic, Module};

use crate::optimised;

/// The class `A`, whose one method is `static int f(int)`. A handler is its start, end, target and class.
pub fn class(code: &[u8], handlers: &[[u16; 4]]) -> Vec<u8> {
    let with_length = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let mut body = [numbers(&[8, 8]), with_length(code), numbers(&[handlers.len() as u16])].concat();
    body.extend(handlers.iter().flat_map(|handler| numbers(handler)));
    body.extend([0, 0]);
    let pool =
        b"\x01\0\x01A\x07\0\x01\x01\0\x01f\x01\0\x04(I)I\x01\0\x04Code\x0c\0\x03\0\x04\x0a\0\x02\0\x06";
    // Flags, this class, no superclass, interfaces or fields, and one static method with one attribute.
    let members = numbers(&[0, 2, 0, 0, 0, 1, 8, 3, 4, 1, 5]);
    [numbers(&[0xcafe, 0xbabe, 0, 49, 8]), pool.to_vec(), members, with_length(&body), vec![0, 0]].concat()
}

fn numbers(numbers: &[u16]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes()).collect()
}

fn read(code: &[u8], handlers: &[[u16; 4]]) -> Result<Module, Vec<Diagnostic>> {
    quad_jvm::read_class(&class(code, handlers))
}

fn check(code: &[u8], cases: &[(i32, i32)]) {
    check_class(&class(code, &[]), cases);
}

fn check_class(class: &[u8], cases: &[(i32, i32)]) {
    let module = quad_jvm::read_class(class).unwrap();
    quad_ir::verify(&module).unwrap();
    for mut module in [optimised(module.clone(), "O2"), module] {
        let (id, _) = module.functions().next().unwrap();
        quad_jvm::prepare_to_run(&mut module, id);
        for &(argument, result) in cases {
            let outcome = Interpreter::new(&module).run(id, &[Const::int(argument).into()]).outcome;
            assert_eq!(outcome, Outcome::Returned(vec![Some(Const::int(result).into())]), "f({argument})");
        }
    }
}

const ICONST_1: u8 = 0x04;
const ICONST_2: u8 = 0x05;
const FCONST_0: u8 = 0x0b;
const SIPUSH: u8 = 0x11;
const ILOAD_0: u8 = 0x1a;
const ALOAD_1: u8 = 0x2b;
const ASTORE_1: u8 = 0x4c;
const POP: u8 = 0x57;
const DUP: u8 = 0x59;
const SWAP: u8 = 0x5f;
const ISUB: u8 = 0x64;
const IDIV: u8 = 0x6c;
const FDIV: u8 = 0x6e;
const IINC: u8 = 0x84;
const I2F: u8 = 0x86;
const FCMPL: u8 = 0x95;
const FCMPG: u8 = 0x96;
const IFGT: u8 = 0x9d;
const GOTO: u8 = 0xa7;
const JSR: u8 = 0xa8;
const RET: u8 = 0xa9;
const IRETURN: u8 = 0xac;
const GETSTATIC: u8 = 0xb2;
const PUTSTATIC: u8 = 0xb3;
const GETFIELD: u8 = 0xb4;
const PUTFIELD: u8 = 0xb5;
const INVOKESTATIC: u8 = 0xb8;
const NEW: u8 = 0xbb;

#[test]
fn a_subroutine_goes_back_to_each_caller() {
    check(
        &[JSR, 0, 11, IINC, 0, 1, JSR, 0, 5, ILOAD_0, IRETURN, ASTORE_1, IINC, 0, 10, RET, 1],
        &[(100, 121)],
    );
}

#[test]
fn a_loop_may_swap_values_on_the_stack() {
    let code = [ICONST_1, ICONST_2, SWAP, IINC, 0, 0xff, ILOAD_0, IFGT, 0xff, 0xfb, ISUB, IRETURN];
    check(&code, &[(1, 1), (2, -1), (3, 1)]);
}

#[test]
fn a_comparison_may_be_a_value() {
    // The argument over zero is infinite or NaN.
    let compare = |opcode| [ILOAD_0, I2F, FCONST_0, FDIV, FCONST_0, opcode, IRETURN];
    check(&compare(FCMPL), &[(5, 1), (-5, -1), (0, -1)]);
    check(&compare(FCMPG), &[(5, 1), (-5, -1), (0, 1)]);
    check(&[ILOAD_0, I2F, FCONST_0, FCMPG, IRETURN], &[(0, 0)]);
}

#[test]
fn a_result_is_narrowed_to_its_type() {
    for (letter, expected) in [(b'Z', 0), (b'B', -126), (b'S', -32_638), (b'C', 32_898), (b'I', 0x1_8082)] {
        // One returns its argument, and the other a literal with the same low bits.
        for code in [&[ILOAD_0, IRETURN][..], &[SIPUSH, 0x80, 0x82, IRETURN]] {
            let mut bytes = class(code, &[]);
            let descriptor = bytes.windows(4).position(|it| it == b"(I)I").unwrap();
            bytes[descriptor + 3] = letter;
            let expected = if (letter, code[0]) == (b'I', SIPUSH) { -32_638 } else { expected };
            check_class(&bytes, &[(0x1_8082, expected)]);
        }
    }
}

#[test]
fn two_fields_may_differ_only_by_descriptor() {
    let text = |text: &str| [&[1, 0, text.len() as u8], text.as_bytes()].concat();
    let mut pool = ["A", "java/lang/Object", "f", "(I)I", "Code", "x", "I", "S"].map(text).concat();
    // 9 and 10 are the classes, 11 and 12 are `x:I` and `x:S`, and 13 and 14 are those fields of `A`.
    pool.extend([7, 0, 1, 7, 0, 2, 12, 0, 6, 0, 7, 12, 0, 6, 0, 8, 9, 0, 9, 0, 11, 9, 0, 9, 0, 12]);
    // Both store the argument in one field and then 2 in the other, and give the first less the second.
    let on_class = [
        &[ILOAD_0, PUTSTATIC, 0, 13, ICONST_2, PUTSTATIC, 0, 14][..],
        &[GETSTATIC, 0, 13, GETSTATIC, 0, 14, ISUB, IRETURN],
    ];
    let on_object = [
        &[NEW, 0, 9, ASTORE_1, ALOAD_1, ILOAD_0, PUTFIELD, 0, 13, ALOAD_1, ICONST_2, PUTFIELD, 0, 14][..],
        &[ALOAD_1, GETFIELD, 0, 13, ALOAD_1, GETFIELD, 0, 14, ISUB, IRETURN],
    ];
    for (flags, code) in [(8, on_class.concat()), (0, on_object.concat())] {
        let length = code.len() as u16;
        let fields = numbers(&[0, 9, 10, 0, 2, flags, 6, 7, 0, flags, 6, 8, 0]);
        let method = numbers(&[1, 8, 3, 4, 1, 5, 0, length + 12, 8, 8, 0, length]);
        let class = [numbers(&[0xcafe, 0xbabe, 0, 49, 15]), pool.clone(), fields, method, code, vec![0; 6]];
        check_class(&class.concat(), &[(100_000, 99_998)]);
    }
}

#[test]
fn a_shared_handler_catches_only_the_classes_of_each_range() {
    // `f(0)` divides by zero, and `f(1)` calls it. The handler is for `A` in one range, and for all in the other.
    let code = [
        ILOAD_0,
        ILOAD_0,
        IFGT,
        0,
        6,
        DUP,
        IDIV,
        IRETURN,
        ICONST_1,
        ISUB,
        INVOKESTATIC,
        0,
        7,
        IRETURN,
        ILOAD_0,
        IRETURN,
    ];
    let mut module = read(&code, &[[0, 1, 14, 0], [10, 13, 14, 2]]).unwrap();
    let (id, _) = module.functions().next().unwrap();
    quad_jvm::prepare_to_run(&mut module, id);
    let outcome = Interpreter::new(&module).run(id, &[Const::int(1).into()]).outcome;
    assert!(matches!(outcome, Outcome::Threw(_)), "{outcome:?}");
    check_class(&class(&code, &[[0, 1, 14, 2], [10, 13, 14, 0]]), &[(1, 1)]);
}

#[test]
fn invalid_code_is_refused_with_its_place() {
    let deep = [&[ILOAD_0][..], &[DUP; 2000]].concat();
    let cases: [(&[u8], &str); 7] = [
        (&[IRETURN], "at offset 0: the operand stack is empty"),
        (&[FCONST_0, IRETURN], "at offset 1: expected int on the operand stack, found float"),
        (&[ILOAD_0, POP], "at offset 1: the code runs off its end"),
        (&[GOTO, 0, 1], "at offset 0: no instruction starts at offset 1"),
        (&[ILOAD_0, GOTO, 0xff, 0xff], "at offset 1: paths meet with different operand stacks"),
        (&[RET, 1], "at offset 0: `ret` has no `jsr` to go back to"),
        (&deep, "at offset 1024: the operand stack is over 1024 values deep"),
    ];
    for (code, cause) in cases {
        assert_eq!(
            read(code, &[]).unwrap_err()[0].message,
            format!("cannot read the class: in `A.f(I)I`: {cause}")
        );
    }
}

#[test]
fn billions_of_exception_edges_are_refused() {
    let errors =
        read(&[0; 60_000], &vec![[[0, 60_000, 0, 0], [0, 60_000, 1, 0]]; 30_000].concat()).unwrap_err();
    assert!(errors[0].message.contains("its handlers cover more than"), "{errors:?}");
}
