//! The C interface of cgo/tokenizer and cgo/jinja, declared in rust.h.
//!
//! Text crosses as a pointer and a length, so NUL bytes survive, and every
//! entry point runs inside [`guard`], so no panic reaches Go.

mod bpe;
mod jinja;
mod tokenizer;

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::atomic::{AtomicI64, Ordering};

/// A tokenizer is a million small strings, which the C library's allocator is slow to make and to free.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What a handle points at: a template, or part of a tokenizer.
type Object = Box<dyn Any + Send + Sync>;

/// Handles that were made and not yet closed.
static LIVE: AtomicI64 = AtomicI64::new(0);

/// Bytes that Go lends for the length of one call.
#[repr(C)]
pub struct Bytes {
    data: *const u8,
    len: usize,
}

impl Bytes {
    fn get(&self) -> &[u8] {
        if self.len == 0 {
            return &[];
        }
        // SAFETY: Go passes a live string or slice.
        unsafe { std::slice::from_raw_parts(self.data, self.len) }
    }
}

/// The answer to every call. Unless `status` is 0, `data` is a message.
#[repr(C)]
pub struct Reply {
    status: i32,
    handle: *mut Object,
    data: *mut u8,
    len: usize,
}

enum Failure {
    Error(String),
    /// A template ran too long or wrote too much.
    Limit(String),
}

impl<E: std::fmt::Display> From<E> for Failure {
    fn from(err: E) -> Self {
        Failure::Error(err.to_string())
    }
}

type Outcome = Result<(Option<Object>, Vec<u8>), Failure>;

fn panic_message(payload: Box<dyn Any + Send>) -> Failure {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied());
    Failure::Error(format!("the library gave up: {}", text.unwrap_or("panic")))
}

/// Keeps a panic that is caught from printing. Go calls it once, at start.
#[no_mangle]
pub extern "C" fn tz_rust_init() {
    panic::set_hook(Box::new(|_| {}));
}

/// Runs `work`, and turns a panic into an error.
fn guard(work: impl FnOnce() -> Outcome) -> Reply {
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    let (status, object, data) = match outcome.unwrap_or_else(|p| Err(panic_message(p))) {
        Ok((object, data)) => (0, object, data),
        Err(Failure::Error(text)) => (1, None, text.into_bytes()),
        Err(Failure::Limit(text)) => (2, None, text.into_bytes()),
    };
    let handle = object.map_or(ptr::null_mut(), |object| {
        LIVE.fetch_add(1, Ordering::Relaxed);
        Box::into_raw(Box::new(object))
    });
    let len = data.len();
    let data = match len {
        0 => ptr::null_mut(), // Go refuses the dangling pointer of an empty Vec
        _ => Box::into_raw(data.into_boxed_slice()).cast(),
    };
    Reply { status, handle, data, len }
}

fn downcast<T: 'static>(handle: &Object) -> Result<&T, Failure> {
    handle.downcast_ref().ok_or("wrong kind of handle".into())
}

/// # Safety
/// `data` and `len` come from one `Reply`, and are freed once.
#[no_mangle]
pub unsafe extern "C" fn tz_rust_free(data: *mut u8, len: usize) {
    if !data.is_null() {
        drop(Box::from_raw(ptr::slice_from_raw_parts_mut(data, len)));
    }
}

/// # Safety
/// `handle` comes from a `Reply`, is not in use, and is closed once.
#[no_mangle]
pub unsafe extern "C" fn tz_rust_close(handle: *mut Object) {
    drop(Box::from_raw(handle));
    LIVE.fetch_sub(1, Ordering::Relaxed);
}

#[no_mangle]
pub extern "C" fn tz_rust_live() -> i64 {
    LIVE.load(Ordering::Relaxed)
}
