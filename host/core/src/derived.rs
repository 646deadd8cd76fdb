//! What a run keeps only to be quick.

/// Something that can be worked out again. It is not stored, and makes no difference to equality.
#[derive(Clone, Debug, Default)]
pub(crate) struct Derived<T>(pub T);

impl<T> PartialEq for Derived<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
