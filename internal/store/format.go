package store

// Format is the version of the storage format, which docs/compatibility.md describes.
const Format = 2
