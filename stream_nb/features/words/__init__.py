"""Characters folded into glyphs, and runs of glyphs turned into hashed words."""
