"""The detector and the embedder: where their files are, and what is derived from them."""
