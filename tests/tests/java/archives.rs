//! An archive gives the classes that the JVM takes from it.

use quad_ir::text;

use crate::{SHAPES, assembled, jar};

/// The class `A`, whose method returns `value`.
fn returning(value: u8) -> Vec<u8> {
    assembled::class(&[0x10, value, 0xac], &[])
}

/// What the methods return, and the warnings.
fn read(archive: &[u8]) -> (Vec<u8>, Vec<String>) {
    let (module, warnings) = quad_jvm::read_jar(archive, u64::MAX).unwrap();
    let printed = text::print(&module);
    let results = printed.lines().filter_map(|line| line.trim().strip_prefix("return ")?.parse().ok());
    (results.collect(), warnings.into_iter().map(|warning| warning.message).collect())
}

#[test]
fn a_damaged_class_is_left_out() {
    let mut bad_code = assembled::class(&[0xac], &[]);
    let name = bad_code.iter().position(|&byte| byte == b'A').unwrap();
    bad_code[name] = b'B';
    let entries = [("B.class", &bad_code[..]), ("A.class", &returning(1)), ("a/C.class", &SHAPES[..99])];
    let (results, warnings) = read(&jar(&entries));
    assert_eq!((results, warnings.len()), (vec![1], 2));
    assert_eq!(warnings[0], "`B.class` is left out: in `B.f(I)I`: at offset 0: the operand stack is empty");
    assert!(warnings[1].starts_with("`a/C.class` is left out: unexpected end"), "{warnings:?}");
}

#[test]
fn a_class_is_found_wherever_it_is() {
    for entry in ["A.class/", "WEB-INF/classes/A.class", "classes/A.class", "renamed.class"] {
        let entries =
            [("__MACOSX/._A.class", &b"metadata"[..]), ("folder.class/", b""), (entry, &returning(1))];
        assert_eq!(read(&jar(&entries)), (vec![1], vec![]), "{entry}");
    }
}

#[test]
fn a_launch_script_a_module_header_and_a_wrong_checksum_do_not_matter() {
    let mut archive = jar(&[("A.class", &returning(1))]);
    let checksum = archive[14..18].to_vec();
    while let Some(at) = archive.windows(4).position(|bytes| bytes == checksum) {
        archive[at] ^= 1;
    }
    for prefix in [&b"#!/bin/sh\nexec java -jar $0\n"[..], b"JM\x01\0"] {
        assert_eq!(read(&[prefix, &archive].concat()), (vec![1], vec![]));
    }
}

#[test]
fn an_understated_count_hides_no_entry() {
    let mut archive = jar(&[("notes.txt", b"text"), ("more.txt", b""), ("A.class", &returning(1))]);
    let counts = archive.len() - 14;
    archive[counts..counts + 4].copy_from_slice(&[1, 0, 1, 0]);
    for prefix in [&b""[..], b"#!/bin/sh\n"] {
        assert_eq!(read(&[prefix, &archive].concat()), (vec![1], vec![]));
    }
}

#[test]
fn of_twins_the_one_that_the_jvm_loads_is_read() {
    let [one, two] = [1, 2].map(returning);
    for twin in ["old/A.class", "a.class", "META-INF/versions/11/A.class"] {
        let warning = format!("`{twin}` is left out: `A` is read from `A.class`");
        assert_eq!(
            read(&jar(&[(twin, &two), ("A.class", &one), ("A.class/", &two)])),
            (vec![1], vec![warning])
        );
    }
}

#[test]
fn a_multi_release_archive_gives_its_newest_class() {
    let entries = [
        ("META-INF/MANIFEST.MF", &b"Manifest-Version: 1.0\r\nMulti-Release: true\r\n"[..]),
        ("A.class", &returning(1)),
        ("META-INF/versions/11/A.class", &returning(3)),
        ("META-INF/versions/9/A.class", &returning(2)),
    ];
    assert_eq!(read(&jar(&entries)), (vec![3], vec![]));
}

#[test]
fn an_archive_without_classes_says_so() {
    let (_, warnings) = read(&jar(&[("notes.txt", b"text"), ("WEB-INF/lib/app.jar", b"")]));
    let nested = "archives inside the archive are not read, and it holds 1";
    assert_eq!(warnings, ["the archive holds no classes", nested]);
}
