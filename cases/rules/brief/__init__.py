"""The brief: what the next worker is given. `structure` holds it, `fitting` sizes it and `markdown` writes it."""
