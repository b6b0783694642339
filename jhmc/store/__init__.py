"""The run on disk: its manifest, chunks and lock, and the identity of a job."""
