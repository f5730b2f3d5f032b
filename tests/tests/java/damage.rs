//! Damaged classes and archives get an error, and whatever is accepted is well formed.

use std::io::{Cursor, Read, Write};

use fastrand::Rng;
use zip::write::SimpleFileOptions;

use crate::{JAR, SHAPES, assembled, optimised};

fn jar(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer.start_file(*name, SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn mutated(rng: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..bytes.len());
        match rng.u8(..20) {
            0 => bytes.truncate(at + 1),
            1 => bytes.insert(at, rng.u8(..)),
            2..6 => bytes[at] = [0, 0x7f, 0x80, 0xff][rng.usize(..4)],
            6..12 => bytes[at] ^= 1 << rng.u8(..8),
            _ => bytes[at] = rng.u8(..),
        }
    }
    bytes
}

/// `QUAD_JAVA_MUTANTS` sets how many to try.
fn mutant_count() -> u64 {
    std::env::var("QUAD_JAVA_MUTANTS").map_or(1000, |count| count.parse().unwrap())
}

#[test]
fn mutated_classes() {
    let mut numeric = Vec::new();
    zip::ZipArchive::new(Cursor::new(JAR))
        .unwrap()
        .by_name("Numeric.class")
        .unwrap()
        .read_to_end(&mut numeric)
        .unwrap();
    let mut accepted = 0;
    for seed in 0..mutant_count() {
        let bytes = mutated(&mut Rng::with_seed(seed), if seed % 4 == 0 { &numeric } else { SHAPES });
        if let Ok(module) = quad_jvm::read_class(&bytes) {
            assert_eq!(quad_ir::verify(&module), Ok(()), "seed {seed}");
            if seed % 16 == 1 {
                optimised(module, "O1");
            }
            accepted += 1;
        }
    }
    assert!((mutant_count() / 20..mutant_count()).contains(&accepted), "{accepted}");
}

#[test]
fn mutated_archives() {
    let mut refused = 0;
    for seed in 0..mutant_count() / 4 {
        match quad_jvm::read_jar(&mutated(&mut Rng::with_seed(seed), JAR), 1 << 20) {
            Ok((module, _)) => assert_eq!(quad_ir::verify(&module), Ok(()), "seed {seed}"),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > mutant_count() / 8, "{refused}");
}

#[test]
fn an_error_names_the_entry() {
    let errors =
        quad_jvm::read_jar(&jar(&[("Good.class", SHAPES), ("a/Bad.class", &SHAPES[..99])]), u64::MAX)
            .unwrap_err();
    assert_eq!(errors.len(), 1);
    assert!(
        errors[0].message.starts_with("cannot read the class `a/Bad.class`: unexpected end"),
        "{errors:?}"
    );
}

#[test]
fn an_archive_may_not_expand_past_the_limit() {
    let zeros = vec![0; 600_000];
    let mut archive = jar(&[("A.class", &zeros), ("B.class", &zeros)]);
    let message = |archive: &[u8]| quad_jvm::read_jar(archive, 1 << 20).unwrap_err().remove(0).message;
    assert_eq!(message(&archive), "`B.class` expands the archive past the limit of 1 MiB");

    // An archive that understates its sizes is not expanded either.
    while let Some(at) = archive.windows(4).position(|bytes| bytes == 600_000_u32.to_le_bytes()) {
        archive[at + 2] = 0;
    }
    assert!(message(&archive).starts_with("`A.class` cannot be read from the archive"));
}

#[test]
fn the_newest_release_of_a_class_is_read_and_a_duplicate_is_reported() {
    let returning = |opcode| assembled::class(&[opcode, 0xac], &[]);
    let [one, two, three] = [4, 5, 6].map(returning);
    let entries = [
        ("A.class", &one[..]),
        ("META-INF/versions/11/A.class", &three),
        ("META-INF/versions/9/A.class", &two),
        ("copy/A.class", &one),
    ];
    let (module, warnings) = quad_jvm::read_jar(&jar(&entries), u64::MAX).unwrap();
    assert!(quad_ir::text::print(&module).contains("return 3"));
    assert_eq!(warnings[0].message, "`copy/A.class` is left out: an earlier entry defines `A`");
}
