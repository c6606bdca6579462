"""What every recipe shares: `crops`, `loop`, `losses`, `teacher`, `export`, `card` and `options`."""
