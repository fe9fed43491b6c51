//! The names and records that Windows' file calls take and give. It is plain byte handling, so it is tested on every
//! system.

use std::io::{self, ErrorKind};

use bstr::ByteSlice;

use super::Kind;

const DIRECTORY: u32 = 0x10;
const REPARSE_POINT: u32 = 0x400;
/// In a reparse tag, it marks an entry that stands for another name.
const NAME_SURROGATE: u32 = 0x2000_0000;
const JUNCTION_TAG: u32 = 0xA000_0003;
const SYMLINK_TAG: u32 = 0xA000_000C;

/// A reparse point that is no link, such as a OneDrive or a deduplicated file, is an ordinary file or folder.
pub fn kind_of(attributes: u32, reparse_tag: u32) -> Kind {
    if attributes & REPARSE_POINT != 0 && reparse_tag & NAME_SURROGATE != 0 {
        Kind::Symlink
    } else if attributes & DIRECTORY != 0 {
        Kind::Directory
    } else {
        Kind::File
    }
}

/// One name in UTF-16, and none for `.`. Anything that could lead past a folder's own entries is refused.
pub fn wide_name(name: &[u8]) -> io::Result<Vec<u16>> {
    if name == b".." || name.find_byteset(b"/\\:").is_some() {
        return Err(ErrorKind::InvalidFilename.into());
    }
    let (mut wide, mut rest) = (Vec::with_capacity(name.len()), if name == b"." { &[] } else { name });
    while let Some(chunk) = <[u8]>::utf8_chunks(rest).next() {
        wide.extend(chunk.valid().encode_utf16());
        match rest[chunk.valid().len()..] {
            [] => break,
            [0xED, high @ 0xA0..=0xBF, low @ 0x80..=0xBF, ref after @ ..] => {
                wide.push(0xD000 | u16::from(high & 0x3F) << 6 | u16::from(low & 0x3F));
                rest = after;
            }
            _ => return Err(ErrorKind::InvalidFilename.into()),
        }
    }
    Ok(wide)
}

/// As UTF-8, in which half a surrogate pair takes three bytes, so that every name can be opened again.
pub fn narrow(wide: impl IntoIterator<Item = u16>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for letter in char::decode_utf16(wide) {
        match letter.map_err(|error| error.unpaired_surrogate()) {
            Ok(letter) => bytes.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()),
            Err(half) => bytes.extend([0xED, 0x80 | (half >> 6 & 0x3F) as u8, 0x80 | (half & 0x3F) as u8]),
        }
    }
    bytes
}

fn number_at(record: &[u8], offset: usize) -> Option<u32> {
    record.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
}

fn text_at(record: &[u8], offset: usize, len: usize) -> Option<Vec<u8>> {
    Some(narrow(record.get(offset..offset + len)?.as_chunks().0.iter().copied().map(u16::from_le_bytes)))
}

/// The entries in a chain of `FILE_FULL_DIR_INFORMATION` records, without `.` and `..`.
pub fn entries(records: &[u8]) -> impl Iterator<Item = (Vec<u8>, Kind)> {
    const ATTRIBUTES_AT: usize = 56;
    const NAME_LEN_AT: usize = 60;
    /// The size of the extended attributes gives way to the tag of a reparse point.
    const TAG_AT: usize = 64;
    const NAME_AT: usize = 68;
    std::iter::successors(Some(records), |record| record.get(number_at(record, 0).filter(|&next| next > 0)? as usize..))
        .map_while(|record| {
            let name = text_at(record, NAME_AT, number_at(record, NAME_LEN_AT)? as usize)?;
            Some((name, kind_of(number_at(record, ATTRIBUTES_AT)?, number_at(record, TAG_AT)?)))
        })
        .filter(|(name, _)| !matches!(&name[..], b"." | b".."))
}

/// The target in a `REPARSE_DATA_BUFFER`, with `/` between its names as git stores it.
pub fn link_target(record: &[u8]) -> Option<Vec<u8>> {
    let names_at = match number_at(record, 0)? {
        JUNCTION_TAG => 16,
        SYMLINK_TAG => 20,
        _ => return None,
    };
    let place = number_at(record, 8)? as usize;
    let target = text_at(record, names_at + (place & 0xFFFF), place >> 16)?.replace(b"\\", b"/");
    Some(match target.strip_prefix(b"/??/") {
        Some(on_drive @ [_, b':', ..]) => on_drive.to_vec(),
        Some([b'U', b'N', b'C', b'/', on_share @ ..]) => [b"//", on_share].concat(),
        Some(on_device) => [b"//?/", on_device].concat(),
        None => target,
    })
}

/// A `FILETIME` counts steps of 100 ns from 1601.
pub fn nanoseconds_since_1970(high: u32, low: u32) -> i128 {
    const STEPS_BEFORE_1970: i128 = 116_444_736_000_000_000;
    ((i128::from(high) << 32 | i128::from(low)) - STEPS_BEFORE_1970) * 100
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn every_name_can_be_opened_again() {
        for wide in [&[0x61, 0xE9][..], &[0xD83D, 0xDE00], &[0xD800], &[0x61, 0xDFFF, 0xD800, 0x62]] {
            assert_eq!(wide_name(&narrow(wide.iter().copied())).unwrap(), wide);
        }
        assert_eq!(narrow("é😀".encode_utf16()), "é😀".as_bytes());
    }

    #[test]
    fn a_name_stays_in_its_folder() {
        for name in [&b".."[..], b"a/b", b"..\\b", b"file:stream", b"\xFF"] {
            assert_eq!(wide_name(name).unwrap_err().kind(), ErrorKind::InvalidFilename);
        }
        assert!(wide_name(b".").unwrap().is_empty());
    }

    #[test]
    fn a_listing_tells_links_from_other_reparse_points() {
        const CLOUD_TAG: u32 = 0x9000_001A;
        let listed = [
            (".", DIRECTORY, 0, None),
            ("..", DIRECTORY, 0, None),
            ("plain", 0x20, NAME_SURROGATE, Some(Kind::File)),
            ("junction", DIRECTORY | REPARSE_POINT, JUNCTION_TAG, Some(Kind::Symlink)),
            ("link", REPARSE_POINT, SYMLINK_TAG, Some(Kind::Symlink)),
            ("OneDrive", DIRECTORY | REPARSE_POINT, CLOUD_TAG, Some(Kind::Directory)),
            ("résumé", REPARSE_POINT, CLOUD_TAG, Some(Kind::File)),
        ];
        let mut records = Vec::new();
        for (index, (name, attributes, tag, _)) in listed.into_iter().enumerate() {
            let name = utf16(name);
            let next: u32 = if index + 1 == listed.len() { 0 } else { 96 };
            let fields = [attributes, name.len() as u32, tag].map(u32::to_le_bytes);
            records.extend([&next.to_le_bytes()[..], &[0; 52], fields.as_flattened(), &name].concat());
            records.resize(96 * (index + 1), 0xAA);
        }
        let expected: Vec<_> =
            listed.into_iter().filter_map(|(name, _, _, kind)| Some((name.as_bytes().to_vec(), kind?))).collect();
        assert_eq!(entries(&records).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_link_leads_to_its_substitute_name() {
        for (tag, stored, expected) in [
            (JUNCTION_TAG, r"\??\C:\a\b", Some("C:/a/b")),
            (JUNCTION_TAG, r"\??\Volume{1}\", Some("//?/Volume{1}/")),
            (SYMLINK_TAG, r"\??\UNC\server\share\a", Some("//server/share/a")),
            (SYMLINK_TAG, r"..\a", Some("../a")),
            (0x8000_001B, "other", None),
        ] {
            let (shown, stored) = (utf16("decoy"), utf16(stored));
            let places = [0, 0, shown.len(), stored.len(), 0, shown.len()].map(|field| (field as u16).to_le_bytes());
            let flags: &[u8] = if tag == SYMLINK_TAG { &[0; 4] } else { &[] };
            let record = [&tag.to_le_bytes()[..], places.as_flattened(), flags, &shown, &stored].concat();
            assert_eq!(link_target(&record).as_deref(), expected.map(str::as_bytes));
            assert_eq!(link_target(&record[..record.len() - 1]), None);
        }
    }

    #[test]
    fn times_count_from_1970() {
        assert_eq!(nanoseconds_since_1970(0x019D_B1DE, 0xD53E_8001), 100);
        assert_eq!(nanoseconds_since_1970(0x019D_B1DE, 0xD53E_7FFF), -100);
    }
}
