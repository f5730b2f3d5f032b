//! Mends a ZIP archive whose end record understates its number of entries, which `zip` would believe.
//!
//! The records are those of PKWARE's APPNOTE.TXT, sections 4.3.12 to 4.3.16.

/// The fixed part of an entry in the central directory.
const HEADER_BYTES: usize = 46;

/// How many entries the central directory at `start` really has, and where it ends.
pub fn measure(archive: &[u8], start: usize) -> (usize, usize) {
    let length = |at: usize| {
        let header = archive.get(at..)?.get(..HEADER_BYTES).filter(|it| it.starts_with(b"PK\x01\x02"))?;
        // The lengths of the name, the extra field and the comment.
        let rest =
            [28, 30, 32].map(|field| usize::from(u16::from_le_bytes([header[field], header[field + 1]])));
        Some(HEADER_BYTES + rest.iter().sum::<usize>()).filter(|length| at + length <= archive.len())
    };
    let (mut count, mut end) = (0, start);
    while let Some(length) = length(end) {
        (count, end) = (count + 1, end + length);
    }
    (count, end)
}

/// `archive`, which stops after its central directory at `start`, with ZIP64 end records for `count` entries.
/// Its offsets leave out the `prefix` bytes of a launch script.
pub fn with_count(archive: &[u8], prefix: u64, start: u64, count: usize) -> Vec<u8> {
    let end = archive.len() as u64;
    let [count, size, start, end] =
        [count as u64, end - start, start.saturating_sub(prefix), end.saturating_sub(prefix)]
            .map(u64::to_le_bytes);
    // Its length, the version that it needs, and that it is on the first disk.
    let record: [&[u8]; 8] =
        [b"PK\x06\x06", &44u64.to_le_bytes(), &[45, 0, 45, 0], &[0; 8], &count, &count, &size, &start];
    let locator: [&[u8]; 4] = [b"PK\x06\x07", &[0; 4], &end, &1u32.to_le_bytes()];
    // Fields of all ones refer the reader to the ZIP64 record.
    let old_record: [&[u8]; 4] = [b"PK\x05\x06", &[0; 4], &[0xff; 12], &[0; 2]];
    [archive, &record.concat(), &locator.concat(), &old_record.concat()].concat()
}
