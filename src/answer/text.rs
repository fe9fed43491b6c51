//! Text in the form that V8 stores it, built off the JS thread so that handing it over needs no decoding.

pub enum JsText {
    Ascii(Vec<u8>),
    Utf16(Vec<u16>),
}

impl Default for JsText {
    fn default() -> Self {
        Self::Ascii(Vec::new())
    }
}

impl JsText {
    pub fn with_capacity(units: usize) -> Self {
        Self::Ascii(large_buffer(units))
    }

    pub fn units(&self) -> usize {
        match self {
            Self::Ascii(bytes) => bytes.len(),
            Self::Utf16(units) => units.len(),
        }
    }

    pub fn memory(&self) -> usize {
        self.units() * if matches!(self, Self::Ascii(_)) { 1 } else { 2 }
    }

    pub fn push(&mut self, text: &str) {
        match self {
            Self::Ascii(bytes) if text.is_ascii() => bytes.extend_from_slice(text.as_bytes()),
            Self::Ascii(bytes) => {
                let mut units = large_buffer(bytes.capacity());
                units.extend(bytes.iter().map(|&byte| u16::from(byte)));
                *self = Self::Utf16(units);
                self.push(text);
            }
            Self::Utf16(units) => {
                let start = units.len();
                units.resize(start + text.len(), 0);
                let written = encoding_rs::mem::convert_str_to_utf16(text, &mut units[start..]);
                units.truncate(start + written);
            }
        }
    }
}

impl From<&str> for JsText {
    fn from(text: &str) -> Self {
        let mut converted = Self::with_capacity(text.len());
        converted.push(text);
        converted
    }
}

/// An empty buffer that is cheap to fill once. Page faults cost more than the copying, so it asks for huge pages.
pub fn large_buffer<T>(capacity: usize) -> Vec<T> {
    #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
    let mut buffer = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = buffer.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE_PAGE);
        let len = (capacity * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        // For only one or two, clearing a fresh huge page costs more than the faults that it saves.
        if len > 2 * HUGE_PAGE && follows_another() {
            // SAFETY: the range lies inside the buffer's allocation, and this advice changes no content.
            let _ = unsafe { rustix::mm::madvise(start.add(skipped).cast(), len, rustix::mm::Advice::LinuxHugepage) };
        }
    }
    buffer
}

/// Whether a large buffer was asked for a moment ago. A virtual machine gives its free huge pages back to the host after
/// two seconds, and getting one again takes far longer than the faults that it saves.
#[cfg(target_os = "linux")]
fn follows_another() -> bool {
    use std::time::{Duration, Instant};
    // The two buffers of one call do not count for each other.
    const RECENT: std::ops::Range<Duration> = Duration::from_millis(3)..Duration::from_secs(2);
    static LAST: parking_lot::Mutex<Option<Instant>> = parking_lot::Mutex::new(None);
    LAST.lock().replace(Instant::now()).is_some_and(|last| RECENT.contains(&last.elapsed()))
}
