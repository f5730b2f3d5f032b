//! Damaged classes and archives get an error or a warning, and whatever is accepted is well formed.

use fastrand::Rng;

use crate::{JAR, SHAPES, fixture, jar, optimised};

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
    let numeric = fixture("Numeric.class");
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
    let mut reported = 0;
    for seed in 0..mutant_count() / 4 {
        match quad_jvm::read_jar(&mutated(&mut Rng::with_seed(seed), JAR), 1 << 20) {
            Ok((module, warnings)) => {
                assert_eq!(quad_ir::verify(&module), Ok(()), "seed {seed}");
                reported += u64::from(!warnings.is_empty());
            }
            Err(_) => reported += 1,
        }
    }
    assert!(reported > mutant_count() / 8, "{reported}");
}

#[test]
fn an_archive_of_only_damaged_classes_is_refused() {
    let errors = quad_jvm::read_jar(&jar(&[("a/Bad.class", &SHAPES[..99])]), u64::MAX).unwrap_err();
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
    assert!(message(&archive).starts_with("cannot read the class `A.class`: "));
}
